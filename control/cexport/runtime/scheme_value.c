/* The value of the main solver and its derivatives, as in value.go, walls.go, gradient.go and hessian.go of control/scheme. */

static inline int isThinWallCell(int32_t cell) { return HAS_THIN_WALLS && thinWallCells[cell]; }

/* Removes the vertices that lie behind a thin wall or a ridge from the stencil of x. */
static void removeHiddenVertices(const double *x, Stencil *s) {
  float visible[STENCIL_SIZE], total = 0;
  int isChanged = 0;
  for (int j = 0; j < STENCIL_SIZE; j++) {
    double vertex[DIM] = {0};
    int isHidden = !(s->weights[j] > 0);
    computeVertexPosition(s, j, vertex);
    for (int wall = 0; wall < THIN_WALL_COUNT; wall++) isHidden = isHidden || crossesRegion(thinWalls[wall], x, vertex);
    visible[j] = isHidden || (HAS_RIDGES && crossesFeature(x, vertex)) ? 0 : s->weights[j];
    total += visible[j], isChanged |= visible[j] != s->weights[j];
  }
  for (int j = 0; j < STENCIL_SIZE && isChanged && total > 0; j++) s->weights[j] = visible[j] / total;
}

static inline void computeVisibleStencil(const double *x, Stencil *s) {
  computeStencil(x, s);
  if (isThinWallCell(s->cell.index)) removeHiddenVertices(x, s);
}

static inline int isFeasibleVertex(int32_t vertex) { return !HAS_MARGINS || margins[vertex] >= 0; }

/* Returns the interpolant of an array over the feasible vertices, or -INFINITY outside the feasible set. */
static double interpolateFeasible(const float *array, const double *x) {
  double sum = 0, feasibleWeight = 0, margin = 0;
  Stencil s;
  computeVisibleStencil(x, &s);
  for (int j = 0; j < STENCIL_SIZE; j++) {
    double weight = s.weights[j];
    if (isFeasibleVertex(s.vertices[j])) sum += weight * array[s.vertices[j]], feasibleWeight += weight;
    if (HAS_MARGINS && margins[s.vertices[j]] != FORBIDDEN_VERTEX) margin += weight * margins[s.vertices[j]];
  }
  return feasibleWeight == 0 || margin < 0 ? (double)-INFINITY : sum / feasibleWeight;
}

/* Returns the reward less the offset, or -INFINITY where no admissible run terminates. */
static inline double interpolateReward(const double *x) {
  double reward = interpolateFeasible(values, x);
  return reward <= 0.999 * STOPPING_VALUE ? (double)-INFINITY : reward;
}

static double computeValue(const double *x) {
  double reward = interpolateReward(x), remaining = getRemainingTime(x);
  if (TERMINAL_COUNT > 0 && remaining <= 0) reward = computeTerminalViolation(x) <= TERMINAL_TOLERANCE ? SIGN * computeExitPayoff(x) - OFFSET_LEVEL : (double)-INFINITY;
  if (TERMINAL_COUNT > 0 && remaining > 0 && !(fabs(interpolateFeasible(violations, x)) <= MAX_VIOLATION)) reward = -INFINITY;
  return convertToPayoff(x, reward + (OFFSET_RATE == 0 ? OFFSET_LEVEL : OFFSET_LEVEL + OFFSET_RATE * integrateDiscount(remaining)));
}

typedef struct { double gradient[DIM], hessian[DIM][DIM], interpolationError; } Derivatives;

/* differences has the changes of the value at -1, 1, -2, 2, -4, 4... steps, or NaN. Returns its change per step. */
static double estimateDerivative(const double *differences, double valueError) {
  double sum = 0, total = 0;
  for (int kind = 0; kind < 3; kind++) { /* backward, central and forward */
    double estimates[SPAN_COUNT] = {0};
    int count = 0;
    for (; count < SPAN_COUNT - 1 + kind % 2; count++) {
      const double *d = differences + 2 * count;
      estimates[count] = (kind == 1 ? d[1] - d[0] : (kind - 1) * (4 * d[kind / 2] - d[2 + kind / 2])) * inverseSpans[count + 1];
      if (isnan(estimates[count])) break;
    }
    for (int j = 0; j < count; j++) {
      double disagreement = fabs(estimates[j]) / 10;
      if (count > 1) disagreement = maxOf(fabs(estimates[j] - estimates[j - (j > 0)]), fabs(estimates[j] - estimates[j + (j < count - 1)]));
      disagreement = (kind == 1 ? 1 : 3) * (disagreement + valueError * inverseSpans[j]) + 1e-100;
      sum += estimates[j] / (disagreement * disagreement);
      total += 1 / (disagreement * disagreement);
    }
  }
  return total > 0 ? sum / total : !isnan(differences[1]) ? differences[1] : !isnan(differences[0]) ? -differences[0] : 0;
}

static double estimateSecondDifference(const double *differences) {
  double least = 0;
  for (int side = 0; side < 2; side++) {
    double second = fabs(differences[4 + side] - 3 * differences[2 + side] + 2 * differences[side]);
    if (second < least || (least == 0 && second > 0)) least = second;
  }
  return least;
}

static double estimateSecondDerivative(const double *x, const double *spans, int i, int j) {
  double sum = 0, y[DIM];
  for (int corner = 0; corner < 4; corner++) {
    for (int axis = 0; axis < DIM; axis++) {
      double first = axis == i ? spans[i] : 0, second = axis == j ? spans[j] : 0;
      double center = isPeriodicState[axis] ? x[axis] : clampTo(x[axis], stateLo[axis] + first + second, stateHi[axis] - first - second);
      y[axis] = projectState(axis, center + ((corner & 2 ? -first : first) + (corner & 1 ? -second : second)));
    }
    double reward = interpolateReward(y);
    if (reward == -INFINITY) return 0;
    sum += corner == 0 || corner == 3 ? reward : -reward;
  }
  return sum / (4 * spans[i] * spans[j]);
}

static void differentiateReward(const double *x, Derivatives *d) {
  double inverseSpacing[DIM], spans[DIM], y[DIM], center = interpolateReward(x);
  computeInverseSpacing(x, inverseSpacing);
  d->interpolationError = center == -INFINITY ? 0 : STORAGE_ERROR * fabs(center);
  if (center == -INFINITY) center = NAN;
  for (int i = 0; i < DIM; i++) {
    double differences[2 * SPAN_COUNT], step = minOf(2 / inverseSpacing[i], getWidth(i) / 16), minSpan = getWidth(i) / 256;
    copyNumbers(y, x, DIM);
    for (int j = 0; j < 2 * SPAN_COUNT; j++) {
      double offset = step * (j % 2 * 2 - 1) * (1 << j / 2), reward = -INFINITY;
      y[i] = projectState(i, x[i] + offset);
      if (fabs(offset) <= getWidth(i) / 4 && (isPeriodicState[i] || y[i] == x[i] + offset)) reward = interpolateReward(y);
      differences[j] = reward == -INFINITY ? (double)NAN : reward - center;
    }
    d->gradient[i] = estimateDerivative(differences, STORAGE_ERROR * fabs(center)) / step;
    d->interpolationError += estimateSecondDifference(differences);
    if (!isPeriodicState[i]) minSpan = minOf(minSpan, minOf(x[i] - stateLo[i], stateHi[i] - x[i]) / 16);
    spans[i] = clampTo(4 / inverseSpacing[i], minSpan, getWidth(i) / 8);
    for (int j = 0; j <= i && HAS_CONTROLLED_NOISE; j++) d->hessian[i][j] = estimateSecondDerivative(x, spans, i, j);
  }
}
