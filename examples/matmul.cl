// C = A * B for square matrices of floats, through tiles in local memory.
// Launch it on an n by n grid, rounded up to whole groups of 8 by 8.

#define TILE 8

static void synchronise(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

__attribute__((reqd_work_group_size(TILE, TILE, 1)))
kernel void matmul(global float *restrict c, global const float *a, global const float *b, uint n) {
  local float tile_a[TILE][TILE], tile_b[TILE][TILE];
  uint x = __builtin_amdgcn_workitem_id_x(), y = __builtin_amdgcn_workitem_id_y();
  uint column = __builtin_amdgcn_workgroup_id_x() * TILE + x;
  uint row = __builtin_amdgcn_workgroup_id_y() * TILE + y;

  float sum = 0;
  for (uint start = 0; start < n; start += TILE) {
    tile_a[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
    tile_b[y][x] = column < n && start + y < n ? b[(start + y) * n + column] : 0;
    synchronise();
    for (uint k = 0; k < TILE; k++)
      sum += tile_a[y][k] * tile_b[k][x];
    synchronise();
  }
  if (row < n && column < n)
    c[row * n + column] = sum;
}
