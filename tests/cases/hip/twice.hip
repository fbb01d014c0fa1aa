__attribute__((device)) float twice(float x) { return x + x; }
