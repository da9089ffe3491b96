/* Noise as a few weighted branches, as in sim/diffusion.go with Strang splitting. Without noise there is one branch. */

#define BRANCH_COUNT (NOISE_RANK > 0 ? 2 * NOISE_RANK : 1)

typedef struct { double entries[DIM * SOURCE_COUNT + 1]; } Diffusion; /* sigma, row by row */

typedef struct {
  Trajectory branches[BRANCH_COUNT];
  double probabilities[BRANCH_COUNT];
  int isTruncated; /* a boundary has cut part of the variance */
} Successors;

static inline void computeDiffusion(const Trajectory *t, Diffusion *sigma) {
  sigma->entries[0] = 0;
  if (SOURCE_COUNT > 0) evaluateNoise(0, t->x, t->u, sigma->entries);
  for (int j = 0; j < DIM * SOURCE_COUNT; j++) {
    if (isfinite(sigma->entries[j])) continue;
    if (t->status == ACTIVE && computeAdmissibility(t->x, t->u) >= 0) *t->hasFailed = 1;
    sigma->entries[j] = 0;
  }
}

static inline double computeCovariance(const Diffusion *sigma, int i, int j) {
  double sum = 0;
  for (int source = 0; source < SOURCE_COUNT; source++) sum += sigma->entries[i * SOURCE_COUNT + source] * sigma->entries[j * SOURCE_COUNT + source];
  return sum;
}

/* Shortens the whole duration of a step until its branches resolve every feature. */
static double limitBranching(const Trajectory *t, const Diffusion *sigma, double duration) {
  InputBox box = makeInputBox(t->u);
  for (int feature = 0; feature < FEATURE_COUNT; feature++) {
    double minDuration = maxOf(1e-12 * duration, isTerminalFeature[feature] ? getRemainingTime(t->x) / 32 : 0);
    for (; duration > minDuration; duration *= 0.7) {
      for (int i = 0; i < DIM; i++) {
        double radius = sqrt(NOISE_RANK * computeCovariance(sigma, i, i) * duration);
        box.lo[i] = t->x[i] - radius, box.hi[i] = t->x[i] + radius;
      }
      double span = measureSpan(feature, &box) / MAX_BRANCH_SPAN;
      if (span <= 1 || !(pow(span, 4) * measureVariation(feature, &box) > 1)) break;
    }
  }
  return duration;
}

/* Returns the part of a step's duration that precedes its branching. */
static inline double splitStep(const Trajectory *t, const Diffusion *sigma, double duration) {
  if (NOISE_RANK == 0) return duration;
  duration = minOf(duration / 2, (getRemainingTime(t->x) - t->time) / 2);
  return FEATURE_COUNT > 0 && t->status == ACTIVE ? maxOf(limitBranching(t, sigma, 2 * (t->time + duration)) / 2 - t->time, 0) : duration;
}

/* Rotates the columns a and b of sigma towards its principal axes, and reports whether they needed that. */
static int rotateColumns(double *sigma, int a, int b) {
  double aa = 0, bb = 0, ab = 0;
  for (int i = 0; i < DIM; i++) {
    double scale = 1 / (getWidth(i) * getWidth(i)), x = sigma[i * SOURCE_COUNT + a], y = sigma[i * SOURCE_COUNT + b];
    aa += scale * x * x, bb += scale * y * y, ab += scale * x * y;
  }
  if (fabs(ab) <= 1e-9 * (aa + bb) && (aa >= bb || SOURCE_COUNT <= DIM)) return 0;
  double half = (aa - bb) / 2, root = sqrt(half * half + ab * ab);
  double cosine = half < 0 ? ab : half + root, sine = half < 0 ? root - half : ab, norm = sqrt(cosine * cosine + sine * sine);
  for (int i = 0; i < DIM && norm != 0; i++) {
    double x = sigma[i * SOURCE_COUNT + a], y = sigma[i * SOURCE_COUNT + b];
    sigma[i * SOURCE_COUNT + a] = (cosine * x + sine * y) / norm, sigma[i * SOURCE_COUNT + b] = (cosine * y - sine * x) / norm;
  }
  return norm != 0;
}

/* Loads the increment factor times a column of sigma into p, with or without its reflections at clamped bounds, and searches it. */
static int searchIncrement(Path *p, const double *x, const double *column, double factor, int isReflected, double *fraction) {
  for (int i = 0; i < DIM; i++) {
    double from = x[i], to = from + factor * column[i * SOURCE_COUNT], bound = clampTo(to, stateLo[i], stateHi[i]);
    int crossesSeam = bound != to && isPeriodicState[i];
    if (isReflected && bound != to && edges[2 * i + (to > bound)] == EDGE_CLAMP) to = clampTo(2 * bound - to, stateLo[i], stateHi[i]);
    p->lo[i] = crossesSeam ? stateLo[i] : minOf(from, to), p->hi[i] = crossesSeam ? stateHi[i] : maxOf(from, to);
    loadLine(p, i, from, to - from);
  }
  return searchPath(p, REGION_COUNT + EVENT_COUNT, fraction);
}

/* Displaces t by factor times a column of sigma in zero time, and returns the fraction of that increment that was applied. */
static double applyIncrement(Trajectory *t, const Diffusion *sigma, int source, double factor) {
  if (t->status != ACTIVE) return 1;
  double fraction = 1;
  Path p;
  int status = HAS_FORCED_EVENTS ? searchIncrement(&p, t->x, sigma->entries + source, factor, 0, &fraction) : ACTIVE;
  if (status == ACTIVE) status = searchIncrement(&p, t->x, sigma->entries + source, factor, 1, &fraction);
  if (status == ACTIVE) interpolatePath(&p, 1);
  if (status == AT_CONSTRAINT && p.point[p.axis] == t->x[p.axis]) markInfeasible(t, status);
  else if (status == ACTIVE || status == AT_CONSTRAINT) copyNumbers(t->x, p.point, DIM);
  else terminateAt(t, p.point, status);
  if (HAS_FORCED_EVENTS && isAtEvent(status)) fireEvent(t, status - AT_EVENT);
  return fraction;
}

/* Completes the step of t, and sets sigma to the noise where it branches. */
static void branchTrajectory(const Trajectory *t, Diffusion *sigma, Successors *s) {
  double total = 0;
  s->branches[0] = *t, s->probabilities[0] = 1, s->isTruncated = 0;
  if (NOISE_RANK == 0) return;
  computeDiffusion(t, sigma);
  for (int sweep = 0, isRotated = 1; isRotated && sweep < (SOURCE_COUNT > 2 ? 30 : 1); sweep++) {
    isRotated = 0;
    for (int a = 0; a < SOURCE_COUNT; a++) {
      for (int b = a + 1; b < SOURCE_COUNT; b++) isRotated |= rotateColumns(sigma->entries, a, b);
    }
  }
  for (int source = 0; source < NOISE_RANK; source++) {
    double fractions[2], *probabilities = s->probabilities + 2 * source;
    for (int side = 0; side < 2; side++) {
      Trajectory *branch = s->branches + 2 * source + side;
      *branch = *t;
      fractions[side] = maxOf(applyIncrement(branch, sigma, source, (1 - 2 * side) * sqrt(2 * NOISE_RANK * t->time)), 1e-6);
      advanceTrajectory(branch, t->time);
    }
    for (int side = 0; side < 2; side++) probabilities[side] = 1 / (fractions[side] * (fractions[0] + fractions[1]));
    total += probabilities[0] + probabilities[1];
  }
  for (int j = 0; j < BRANCH_COUNT; j++) s->probabilities[j] /= total;
  s->isTruncated = t->status != ACTIVE || NOISE_RANK / total < 0.9;
}
