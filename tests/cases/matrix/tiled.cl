// C = A B for row-major matrices, through tiles in LDS. A group of four waves makes 32 by 32
// elements of C, or 64 by 64. Each size is a multiple of the tile's.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

static void meet(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

__attribute__((reqd_work_group_size(256, 1, 1)))
kernel void singles(global float *restrict c, global const float *restrict a,
                    global const float *restrict b, uint n, uint depth) {
  local float left[32][17], right[16][32];
  uint item = __builtin_amdgcn_workitem_id_x(), wave = item / 64, lane = item % 64;
  uint top = 32 * __builtin_amdgcn_workgroup_id_y(), first = 32 * __builtin_amdgcn_workgroup_id_x();
  uint row = wave / 2 * 16, column = wave % 2 * 16 + lane % 16;
  float4 sum = 0;
  for (uint start = 0; start < depth; start += 16) {
    for (uint step = 0; step < 2; step++) {
      uint i = item + 256 * step;
      left[i / 16][i % 16] = a[(top + i / 16) * depth + start + i % 16];
      right[i / 32][i % 32] = b[(start + i / 32) * n + first + i % 32];
    }
    meet();
    for (uint k = 0; k < 16; k += 4)
      sum = __builtin_amdgcn_mfma_f32_16x16x4f32(left[row + lane % 16][k + lane / 16],
                                                 right[k + lane / 16][column], sum, 0, 0, 0);
    meet();
  }
  for (uint i = 0; i < 4; i++)
    c[(top + row + lane / 16 * 4 + i) * n + first + column] = sum[i];
}

// Here B is transposed, so that both factors lie along the depth.
__attribute__((reqd_work_group_size(256, 1, 1)))
kernel void halves(global float *restrict c, global const half4 *restrict a,
                   global const half4 *restrict b, uint n, uint depth) {
  local half4 left[64][4], right[64][4];
  uint item = __builtin_amdgcn_workitem_id_x(), wave = item / 64, lane = item % 64;
  uint top = 64 * __builtin_amdgcn_workgroup_id_y(), first = 64 * __builtin_amdgcn_workgroup_id_x();
  uint row = wave / 2 * 32, column = wave % 2 * 32 + lane % 32, fours = depth / 4;
  float16 sum = 0;
  for (uint start = 0; start < fours; start += 4) {
    left[item / 4][item % 4] = a[(top + item / 4) * fours + start + item % 4];
    right[item / 4][item % 4] = b[(first + item / 4) * fours + start + item % 4];
    meet();
    for (uint k = 0; k < 4; k += 2)
      sum = __builtin_amdgcn_mfma_f32_32x32x8f16(left[row + lane % 32][k + lane / 32],
                                                 right[column][k + lane / 32], sum, 0, 0, 0);
    meet();
  }
  for (uint i = 0; i < 16; i++)
    c[(top + row + i / 4 * 8 + lane / 32 * 4 + i % 4) * n + first + column] = sum[i];
}
