/* The value with discrete states, events or discrete time, as in control/hybrid/stencils.go and meshes/spread.go. */

static double interpolateArray(const Stencil *s, const double *array) {
  double sum = 0, total = 0;
  for (int j = 0; j < STENCIL_SIZE; j++) sum += s->weights[j] * array[s->vertices[j]], total += s->weights[j];
  return sum / total;
}

/* Moves the weight to the vertices that isKept marks, if it has any weight on those. */
static void keepVertices(Stencil *s, const int *isKept) {
  int hasWeight = 0;
  for (int j = 0; j < STENCIL_SIZE; j++) hasWeight |= s->weights[j] > 0 && isKept[j];
  for (int j = 0; j < STENCIL_SIZE; j++) {
    if (hasWeight && !isKept[j]) s->weights[j] = 0;
  }
}

/* Removes the vertices across a thin wall or a forced event's condition from the stencil of x, as in walls.go. */
static void keepSameSide(const double *x, Stencil *s) {
  int isKept[STENCIL_SIZE], isMixed = 0, isNearWall = WALL_COUNT > 0;
  for (int j = 0; j < STENCIL_SIZE; j++) {
    isMixed = isMixed || (HAS_DISABLED_EVENTS && disabledEvents[s->vertices[j]] != disabledEvents[s->vertices[0]]);
    isNearWall = isNearWall && isBesideWall[s->vertices[j]];
  }
  if (HAS_DISABLED_EVENTS && (isMixed || isNearWall)) {
    uint64_t disabled = findDisabledEvents(x);
    for (int j = 0; j < STENCIL_SIZE; j++) isKept[j] = disabledEvents[s->vertices[j]] == disabled;
    keepVertices(s, isKept);
  }
  if (WALL_COUNT > 0 && (isMixed || isNearWall)) {
    for (int j = 0; j < STENCIL_SIZE; j++) {
      double vertex[DIM];
      copyNumbers(vertex, x, DIM);
      computeVertexPosition(s, j, vertex);
      isKept[j] = 1;
      for (int wall = 0; wall < WALL_COUNT; wall++) isKept[j] = isKept[j] && !crossesRegion(walls[wall], x, vertex);
    }
    keepVertices(s, isKept);
  }
}

/* Computes the stencil of x without infeasible vertices or those across a jump of the value. Returns the deficit at x, as in viability.go. */
static double computePlainStencil(const double *x, Stencil *s) {
  int isKept[STENCIL_SIZE];
  computeStencil(x, s);
  keepSameSide(x, s);
  if (!HAS_MARGINS) return 0;
  double margin = interpolateArray(s, margins), risk = interpolateArray(s, risks);
  for (int j = 0; j < STENCIL_SIZE; j++) isKept[j] = margins[s->vertices[j]] >= 0;
  if (risk > 0) keepVertices(s, isKept);
  return risk > TOLERATED_RISK || margin < 0 ? INFEASIBLE_DEFICIT - margin / 2 : 0;
}

typedef struct { float weightSum, variance, lowest, highest, deviations[STENCIL_SIZE]; } Spread;

/* Measures how a stencil's values lie around their mean. Returns 0 if they differ by rounding only, or one is undefined. */
static int measureSpread(const Stencil *s, Spread *spread) {
  float total = 0, mean = 0, variance = 0, lowest = 0, highest = 0;
  if (MESH_DIM == 0) return 0;
  for (int j = 0; j < STENCIL_SIZE; j++) {
    if (s->weights[j] > 0) mean += s->weights[j] * centeredValues[s->vertices[j]], total += s->weights[j];
  }
  mean /= total;
  for (int j = 0; j < STENCIL_SIZE; j++) {
    float deviation = spread->deviations[j] = s->weights[j] > 0 ? centeredValues[s->vertices[j]] - mean : 0;
    variance += s->weights[j] * deviation * deviation;
    lowest = deviation < lowest ? deviation : lowest, highest = deviation > highest ? deviation : highest;
  }
  spread->weightSum = total, spread->variance = variance / total, spread->lowest = lowest, spread->highest = highest;
  return minOf(highest, -lowest) > 1e-6f * fabsf(mean) + 1e-15f;
}

/* Returns the reward at x with the second-order correction, and sets *deficit. */
static double interpolateReward(const double *x, double *deficit) {
  Stencil s;
  Spread spread;
  *deficit = computePlainStencil(x, &s);
  if (IS_PIECEWISE_LINEAR || !measureSpread(&s, &spread)) return interpolateArray(&s, values);
  float slope = measureCurvature(&s, slopes, spread.weightSum).correction / spread.variance, sum = 0;
  if (!isfinite(slope)) return interpolateArray(&s, values);
  slope = (float)clampTo(slope, -MAX_WEIGHT_LOSS / spread.highest, -MAX_WEIGHT_LOSS / spread.lowest);
  for (int j = 0; j < STENCIL_SIZE; j++) s.weights[j] *= 1 + slope * spread.deviations[j], sum += s.weights[j];
  for (int j = 0; j < STENCIL_SIZE; j++) s.weights[j] *= spread.weightSum / sum;
  return interpolateArray(&s, values);
}

static double computeValue(const double *x) {
  double deficit, reward = interpolateReward(x, &deficit);
  if (reward <= STOPPING_VALUE / 2 || fabs(reward) > MAX_RELATIVE_VALUE) reward = copysign(INFINITY, reward);
  return convertToPayoff(x, deficit > INFEASIBLE_DEFICIT ? (double)-INFINITY : reward);
}
