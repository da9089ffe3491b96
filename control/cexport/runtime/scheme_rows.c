/* The rows of the semi-Lagrangian scheme and their filters, as in semilagrangian.go, viability.go and terminal.go of control/scheme. */

#define ROW_WIDTH (BRANCH_COUNT * STENCIL_SIZE)

typedef struct {
  float reward; /* -INFINITY if the row is unavailable */
  float violation;
  int32_t vertices[ROW_WIDTH];
  float weights[ROW_WIDTH];
} Row;

static void removeRow(Row *row) {
  row->reward = -INFINITY;
  for (int j = 0; j < ROW_WIDTH; j++) row->weights[j] = 0;
}

static double computeDiffusionLength(const double *x, int axis) {
  double fraction = HAS_ATTRACTOR ? maxOf(1.0 / 512, 8 * (attractor[2 * axis + 1] - attractor[2 * axis]) / getWidth(axis)) : 1;
  for (int i = 0; i < DIM - HAS_HORIZON && HAS_ATTRACTOR && fraction < 1; i++) {
    fraction = maxOf(fraction, 16 * fabs(subtractStates(i, clampTo(x[i], attractor[2 * i], attractor[2 * i + 1]), x[i])) / getWidth(i));
  }
  return minOf(fraction, 1) * getWidth(axis);
}

/* A trajectory with what the durations of its steps depend on. */
typedef struct {
  Trajectory t;
  Diffusion sigma;
  double inverseSpacing[DIM]; /* of the cell that it enters */
} Characteristic;

static void startCharacteristic(Characteristic *c, const double *x, const double *u, int *hasFailed) {
  double upwind[DIM];
  c->t = makeTrajectory(x, u, hasFailed);
  startTrajectory(&c->t);
  evaluateDerivatives(&c->t);
  computeDiffusion(&c->t, &c->sigma);
  for (int i = 0; i < DIM; i++) upwind[i] = projectState(i, c->t.x[i] + copysign(1e-9 * getWidth(i), c->t.rate[i]));
  computeInverseSpacing(upwind, c->inverseSpacing);
}

static double chooseDuration(const Characteristic *c, int step) {
  double squaredSpeed = 0;
  for (int i = 0; i < DIM; i++) {
    double speed = fabs(c->t.rate[i]) + (NOISE_RANK > 0 ? DIFFUSION_SPEED * computeCovariance(&c->sigma, i, i) / computeDiffusionLength(c->t.x, i) : 0);
    squaredSpeed += (speed * c->inverseSpacing[i]) * (speed * c->inverseSpacing[i]);
  }
  double duration = stepCells[step] / sqrt(squaredSpeed);
  duration = duration < MAX_STEP ? maxOf(duration, PERIOD) : MAX_STEP;
  int next = BREAKPOINT_COUNT > 0 ? findTimeBreakpoint(c->t.x[DIM - 1] + duration / 10) : 0;
  return next < BREAKPOINT_COUNT ? minOf(duration, timeBreakpoints[next] - c->t.x[DIM - 1]) : duration;
}

/* Extends a step that ends on a ridge. */
static void leaveRidges(Trajectory *t) {
  for (int extension = 0; HAS_RIDGES && extension < MAX_RIDGE_EXTENSIONS && t->status == ACTIVE; extension++) {
    Cell cell;
    locateCell(t->x, &cell);
    double duration = isThinWallCell(cell.index) ? minOf(computeFeatureExitTime(t), MAX_STEP) : 0;
    if (!(duration > 0)) return;
    advanceTrajectory(t, duration);
  }
}

/* Writes the weights of a row, and returns its reward less the change of the offset. */
static double writeWeights(const Successors *s, Row *row) {
  double reward = 0, decay = 0, offsetChange = 0;
  row->violation = 0;
  for (int branch = 0; branch < BRANCH_COUNT; branch++) {
    const Trajectory *t = &s->branches[branch];
    double probability = s->probabilities[branch], remaining = getRemainingTime(t->x);
    Stencil stencil;
    computeVisibleStencil(t->x, &stencil);
    for (int j = 0; j < STENCIL_SIZE; j++) {
      row->vertices[branch * STENCIL_SIZE + j] = stencil.vertices[j];
      row->weights[branch * STENCIL_SIZE + j] = (float)t->discount * stencil.weights[j] * (float)probability;
    }
    if (TERMINAL_COUNT > 0 && t->status == AT_HORIZON) row->violation += (float)(probability * computeTerminalViolation(t->x));
    reward += probability * t->reward, decay += probability * (1 - t->discount);
    if (OFFSET_RATE != 0) offsetChange += probability * OFFSET_RATE * (t->discount * integrateDiscount(remaining) - integrateDiscount(remaining + t->time));
  }
  return reward - decay * OFFSET_LEVEL + offsetChange;
}

/* Writes the STEP_COUNT rows of the controls u at x. A positive fixedDuration replaces that of each step. */
static void assembleRows(const double *x, const double *u, double fixedDuration, Row *rows, int *hasFailed) {
  Characteristic c;
  Successors s;
  Trajectory *t = &c.t;
  startCharacteristic(&c, x, u, hasFailed);
  for (int step = 0; step < STEP_COUNT; step++) {
    double duration = splitStep(t, &c.sigma, fixedDuration > 0 ? fixedDuration : chooseDuration(&c, step));
    for (int i = 0; i < DIM && NOISE_RANK > 0 && !HAS_BOUNDED_RETURN && step > 0; i++) {
      duration = minOf(duration, maxOf(0, 1 / (computeCovariance(&c.sigma, i, i) * c.inverseSpacing[i] * c.inverseSpacing[i]) / 2 - t->time));
    }
    advanceTrajectory(t, limitToAdmissible(t, duration, PERIOD));
    leaveRidges(t);
    if (step > 0) terminateInadmissible(t);
    branchTrajectory(t, &c.sigma, &s);
    double reward = writeWeights(&s, &rows[step]);
    int isResting = FORBIDS_RESTING && t->status == ACTIVE && reward == 0;
    for (int i = 0; i < DIM; i++) isResting = isResting && t->rate[i] == 0;
    rows[step].reward = (float)clampTo(reward, -FLT_MAX / 1e8, FLT_MAX / 1e8);
    if (reward == -INFINITY || isResting || (t->status == AT_CONSTRAINT && t->time < PERIOD) || (step > 0 && s.isTruncated)) removeRow(&rows[step]);
    if (step == 0) terminateInadmissible(t);
  }
}

static inline float computeQValue(const Row *row) {
  float sum = 0;
  for (int j = 0; j < ROW_WIDTH; j++) sum += row->weights[j] * values[row->vertices[j]];
  return row->reward + sum;
}

/* Returns the best over the choices of the least score among their responses, and sets *index to its row, or to -1 if all are -INFINITY. */
static inline float findMaximin(const Row *rows, int count, float (*computeScore)(const Row *), int *index) {
  float best = -INFINITY;
  *index = -1;
  for (int first = 0; first < count; first += RESPONSE_COUNT) {
    float worst = computeScore(&rows[first]);
    int worstIndex = first;
    for (int row = first + 1; row < first + RESPONSE_COUNT; row++) {
      float score = computeScore(&rows[row]);
      if (score < worst) worst = score, worstIndex = row;
    }
    if (worst > best) best = worst, *index = worstIndex;
  }
  return best;
}

static inline float sumWeights(const Row *row) {
  float sum = 0;
  for (int j = 0; j < ROW_WIDTH; j++) sum += row->weights[j];
  return sum;
}

static void scaleWeights(Row *row, float total) {
  float sum = sumWeights(row);
  for (int j = 0; j < ROW_WIDTH && sum != total && sum > 0; j++) row->weights[j] = row->weights[j] / sum * total;
}

/* Returns the margin after a row at the worst of its branches, and sets *isInterior. */
static float measureRow(const Row *row, int *isInterior) {
  float margin = 1;
  *isInterior = row->reward != -INFINITY;
  if (!*isInterior) return UNAVAILABLE_MARGIN;
  for (int first = 0; first < ROW_WIDTH; first += STENCIL_SIZE) {
    float mean = 0, least = 1, greatest = -1, total = 0, withoutWeight = 1;
    for (int j = first; j < first + STENCIL_SIZE; j++) {
      float weight = row->weights[j], w = margins[row->vertices[j]];
      if (weight > 0) withoutWeight = -1;
      if (!(weight > 0) || w == FORBIDDEN_VERTEX) continue;
      w = w > -1 ? w : -1;
      mean += weight * w, total += weight;
      least = w < least ? w : least, greatest = w > greatest ? w : greatest;
    }
    if (total > 0) mean /= total;
    else mean = least = greatest = withoutWeight;
    float change = greatest - least;
    margin = mean < margin ? mean : margin;
    *isInterior = *isInterior && least >= MARGIN_SOLVER_ERROR + (float)minOf(20 * change * change, 3 * change);
  }
  return margin;
}

static float computeRowMargin(const Row *row) {
  int isInterior;
  return measureRow(row, &isInterior);
}

/* Removes the rows below a limit unless they are interior, and moves the others' weight to feasible vertices. */
static void filterRows(Row *rows, int count, float limit) {
  for (Row *row = rows; HAS_MARGINS && row < rows + count; row++) {
    int isInterior;
    if (measureRow(row, &isInterior) < limit && !isInterior) removeRow(row);
    float discount = sumWeights(row);
    for (int j = 0; j < ROW_WIDTH; j++) {
      if (!isFeasibleVertex(row->vertices[j])) row->weights[j] = 0;
    }
    scaleWeights(row, discount);
  }
}

/* Returns the negated terminal violation after a row. */
static float scoreViolation(const Row *row) {
  float sum = 0;
  if (row->reward == -INFINITY) return -INFINITY;
  for (int j = 0; j < ROW_WIDTH; j++) sum += row->weights[j] * violations[row->vertices[j]];
  return -(sum == 0 ? row->violation : row->violation + sum / sumWeights(row));
}

static void removeViolatingRows(Row *rows, int count, float bound) {
  for (Row *row = rows; TERMINAL_COUNT > 0 && row < rows + count; row++) {
    float violation = -scoreViolation(row), discount = sumWeights(row);
    if (violation > bound) removeRow(row);
    for (int j = 0; j < ROW_WIDTH && violation > 0; j++) {
      if (violations[row->vertices[j]] > OUTLIER_RATIO * (float)maxOf(bound, MAX_VIOLATION)) row->weights[j] = 0;
    }
    scaleWeights(row, discount);
  }
}
