// Stands in for HIP's runtime, so that a program links.
extern "C" {
void *__hipRegisterFatBinary(void *binary) { return binary; }
void __hipUnregisterFatBinary() {}
void __hipRegisterFunction() {}
void __hipRegisterVar() {}
void __hipRegisterManagedVar() {}
void __hipRegisterSurface() {}
void __hipRegisterTexture() {}
void __hipPopCallConfiguration() {}
void hipLaunchKernel() {}
}

int main() {}
