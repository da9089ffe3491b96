/* The kd-trees and their Kuhn simplices, as in package meshes. There is a tree for each combination of the discrete states. */

#define STENCIL_SIZE (MESH_DIM + 1)

typedef struct {
  int32_t index;
  int levels[STENCIL_SIZE];        /* per axis, the bisections of its root */
  uint32_t offsets[STENCIL_SIZE];  /* the point within the cell, as 32-bit fractions */
  int64_t positions[STENCIL_SIZE]; /* the point within the box, in 2^-32 of a root */
} Cell;

typedef struct {
  Cell cell;
  int corners[STENCIL_SIZE];
  int32_t vertices[STENCIL_SIZE];
  float weights[STENCIL_SIZE];
} Stencil;

static inline int32_t findLayer(const double *x) {
  int32_t layer = 0;
  for (int i = DIM - 1; i >= 0; i--) {
    if (countValues(i) > 0) layer = layer * countValues(i) + findNearestIndex(i, x[i]);
  }
  return layer;
}

static inline void locateCell(const double *x, Cell *cell) {
  uint32_t root = 0;
  for (int i = MESH_DIM - 1; i >= 0; i--) {
    int axis = meshAxes[i];
    double position = (x[axis] - stateLo[axis]) * (rootCounts[i] * 0x1p32 / getWidth(axis)) + 0.5, last = rootCounts[i] * 0x1p32 - 1;
    cell->positions[i] = position > 0 ? (int64_t)(position < last ? position : last) : 0;
    cell->offsets[i] = (uint32_t)cell->positions[i], cell->levels[i] = 0;
    root = root * rootCounts[i] + (uint32_t)(cell->positions[i] >> 32);
  }
  /* A node is the index of its lower child times 8 plus its axis, or the index of its cell times 8 plus 7. */
  uint32_t node = nodes[layerRoots[findLayer(x)] + root];
  for (int axis; (axis = node & 7) < MESH_DIM; cell->offsets[axis] <<= 1, cell->levels[axis]++) node = nodes[(node >> 3) + (cell->offsets[axis] >> 31)];
  cell->index = (int32_t)(node >> 3);
}

static void computeStencil(const double *x, Stencil *s) {
  uint32_t keys[STENCIL_SIZE] = {0}, previous = 1ul << 24;
  if (MESH_DIM == 0) {
    s->vertices[0] = findLayer(x), s->weights[0] = 1;
    return;
  }
  locateCell(x, &s->cell);
  int corner = orientations[s->cell.index];
  for (int i = 0; i < MESH_DIM; i++) {
    uint32_t offset = corner >> i & 1 ? ~s->cell.offsets[i] : s->cell.offsets[i];
    keys[i] = (((offset >> 7) + 1) >> 1) << 3 | (uint32_t)i;
    for (int j = i; j > 0; j--) {
      uint32_t a = keys[j - 1], b = keys[j];
      keys[j - 1] = a > b ? a : b, keys[j] = a > b ? b : a;
    }
  }
  for (int j = 0; j < STENCIL_SIZE; j++) {
    s->corners[j] = corner;
    s->vertices[j] = (int32_t)cellCorners[((size_t)s->cell.index << MESH_DIM) + corner];
    s->weights[j] = (float)(int32_t)(previous - (keys[j] >> 3)) * 0x1p-24f;
    corner ^= 1 << (keys[j] & 7), previous = keys[j] >> 3;
  }
}

static void computeInverseSpacing(const double *x, double *inverseSpacing) {
  Cell cell;
  locateCell(x, &cell);
  for (int i = 0; i < MESH_DIM; i++) inverseSpacing[i] = rootCounts[i] / getWidth(meshAxes[i]) * (double)((int32_t)1 << cell.levels[i]);
}

/* Writes the coordinates of vertex j of a stencil. */
static void computeVertexPosition(const Stencil *s, int j, double *x) {
  for (int i = 0; i < MESH_DIM; i++) {
    int axis = meshAxes[i], level = s->cell.levels[i];
    int64_t index = (s->cell.positions[i] >> (32 - level)) + (s->corners[j] >> i & 1), count = (int64_t)rootCounts[i] << level;
    double fraction = isPeriodicState[axis] && index == count ? 0 : (double)index / (double)count;
    x[axis] = stateLo[axis] * (1 - fraction) + stateHi[axis] * fraction;
  }
}

/* What linear interpolation misses. */
typedef struct { float correction, uncertainty; } Curvature;

/* slopes has a central and a limited derivative per vertex and axis, per lattice step. */
static Curvature measureCurvature(const Stencil *s, const float *slopes, float weightSum) {
  float inverseSum = 1 / weightSum, sums[2] = {0, 0};
  for (int i = 0; i < MESH_DIM; i++) {
    float meanOffset = 0, means[2] = {0, 0}, moments[2] = {0, 0};
    int32_t width = (int32_t)1 << (maxLevels[i] - s->cell.levels[i]);
    for (int j = 0; j < STENCIL_SIZE; j++) {
      const float *slope = slopes + 2 * ((size_t)s->vertices[j] * MESH_DIM + i);
      float offset = s->weights[j] * (float)(((s->corners[j] >> i & 1) - (s->corners[0] >> i & 1)) * width);
      meanOffset += offset;
      for (int kind = 0; kind < 2; kind++) means[kind] += s->weights[j] * slope[kind], moments[kind] += offset * slope[kind];
    }
    meanOffset *= inverseSum;
    for (int kind = 0; kind < 2; kind++) sums[kind] += meanOffset * means[kind] - moments[kind];
  }
  Curvature c = {(float)minOf(sums[0], sums[1]) * inverseSum / 2, fabsf(sums[0] - sums[1]) * inverseSum / 2};
  return c;
}
