// The `filters` suite: sorting networks and filters on private arrays. Each kernel is compiled by itself.

#define LANE __builtin_amdgcn_workitem_id_x()
#define ITEM ((int)(__builtin_amdgcn_workgroup_id_x() * 64 + LANE))
#define ROW ((int)__builtin_amdgcn_workgroup_id_y())
#define KERNEL kernel __attribute__((reqd_work_group_size(64, 1, 1))) void

static int within(int x, int limit) { return x < 0 ? 0 : x >= limit ? limit - 1 : x; }

static void order(float *a, float *b) {
  float low = __builtin_fminf(*a, *b);
  *b = __builtin_fmaxf(*a, *b);
  *a = low;
}

// Odd-even transposition: as many rounds as there are values.
#define SORT(values, count) \
  _Pragma("unroll") for (int round = 0; round < count; round++) \
  _Pragma("unroll") for (int i = round & 1; i + 1 < count; i += 2) order(&values[i], &values[i + 1]);

#define MEDIAN(name, side) \
  KERNEL name(global float *out, global const float *in, int width, int height) { \
    float window[side * side]; \
    _Pragma("unroll") for (int i = 0; i < side * side; i++) \
      window[i] = in[within(ROW + i / side - side / 2, height) * width + within(ITEM + i % side - side / 2, width)]; \
    SORT(window, side * side) \
    if (ITEM < width) out[ROW * width + ITEM] = window[side * side / 2]; \
  }
MEDIAN(median3, 3)
MEDIAN(median5, 5)

KERNEL bitonic16(global float *rows) {
  float values[16];
#pragma unroll
  for (int i = 0; i < 16; i++) values[i] = rows[16 * ITEM + i];
#pragma unroll
  for (int run = 2; run <= 16; run *= 2)
#pragma unroll
    for (int gap = run / 2; gap > 0; gap /= 2)
#pragma unroll
      for (int i = 0; i < 16; i++)
        if (!(i & gap)) order(&values[i & run ? i + gap : i], &values[i & run ? i : i + gap]);
#pragma unroll
  for (int i = 0; i < 16; i++) rows[16 * ITEM + i] = values[i];
}

// The loops stay, so the array has indices that are uniform and not constant.
KERNEL rank16(global float *rows, int count) {
  float values[16];
#pragma unroll
  for (int i = 0; i < 16; i++) values[i] = rows[16 * ITEM + i];
#pragma nounroll
  for (int end = count & 15; end > 0; end--)
#pragma nounroll
    for (int i = 0; i < end; i++) order(&values[i], &values[i + 1]);
#pragma unroll
  for (int i = 0; i < 16; i++) rows[16 * ITEM + i] = values[i];
}

KERNEL box5(global uchar *out, global const uchar *in, int width, int height) {
  uint sum = 0;
#pragma unroll
  for (int i = 0; i < 25; i++) sum += in[within(ROW + i / 5 - 2, height) * width + within(ITEM + i % 5 - 2, width)];
  if (ITEM < width) out[ROW * width + ITEM] = sum / 25;
}

// A column's running sum, with the last eight rows in a ring.
KERNEL box_down(global float *out, global const float *in, int width, int height) {
  float ring[8] = {0}, sum = 0;
  for (int y = 0; y < height; y++) {
    float next = in[y * width + ITEM];
    sum += next - ring[y & 7];
    ring[y & 7] = next;
    out[y * width + ITEM] = sum * 0.125f;
  }
}
