/* Where a step leaves the box or enters a shape, as in sim/locator.go. */

typedef struct {
  double curve[DIM][4];    /* per state, a cubic in the fraction of the step */
  double lo[DIM], hi[DIM]; /* a box around it */
  double point[DIM];
  double breakpoints[4 * DIM];
  int breakpointCount, axis, evaluationsLeft;
} Path;

typedef struct { double a, b, fa, fb; } Bracket;

/* The level set of a shape, or with shape < 0 the distance beyond a face. */
typedef struct { int shape, axis; double face, outward; } Surface;

#define LOCATION_TOLERANCE (100 * ABSOLUTE_TOLERANCE)

static inline double evaluateCubic(const double *c, double s) { return c[0] + s * (c[1] + s * (c[2] + s * c[3])); }

static inline double differentiateCubic(const double *c, double s) { return c[1] + s * (2 * c[2] + 3 * s * c[3]); }

static void loadLine(Path *p, int i, double from, double move) {
  p->curve[i][0] = from, p->curve[i][1] = move, p->curve[i][2] = p->curve[i][3] = 0;
}

static const double *interpolatePath(Path *p, double fraction) {
  for (int i = 0; i < DIM; i++) p->point[i] = projectState(i, evaluateCubic(p->curve[i], fraction));
  return p->point;
}

static double computePathLevel(Path *p, int shape, double fraction) { return computeLevel(shape, interpolatePath(p, fraction)); }

static double evaluateSurface(Path *p, Surface f, double s) {
  return f.shape >= 0 ? computePathLevel(p, f.shape, s) : f.outward * (evaluateCubic(p->curve[f.axis], s) - f.face);
}

/* The Illinois method, with every fourth step a bisection. */
static double findRoot(Path *p, Surface f, Bracket in) {
  if (in.fa >= 0 && evaluateSurface(p, f, minOf(in.a + LOCATION_TOLERANCE, in.b)) >= 0) return in.a;
  for (int side = 0, step = 1; in.b - in.a > LOCATION_TOLERANCE; step++) {
    double s = in.a + (in.b - in.a) * in.fa / (in.fa - in.fb);
    if (step % 4 == 0 || !(s >= in.a && s <= in.b)) s = (in.a + in.b) / 2;
    s = clampTo(s, in.a + 0.4 * LOCATION_TOLERANCE, in.b - 0.4 * LOCATION_TOLERANCE);
    double level = evaluateSurface(p, f, s);
    if (level >= 0) {
      if (side > 0) in.fa /= 2;
      in.b = s, in.fb = level, side = 1;
    } else {
      if (side < 0) in.fb /= 2;
      in.a = s, in.fa = level, side = -1;
    }
  }
  return in.b;
}

/* This and the other searches return a fraction of the step, or -1 if they find none. */
static double findFaceCrossing(Path *p, Surface f, double limit) {
  const double *c = p->curve[f.axis];
  double q = -(c[2] + copysign(sqrt(c[2] * c[2] - 3 * c[3] * c[1]), c[2]));
  double first = q / (3 * c[3]), second = c[1] / q, from = 0;
  double ends[3] = {second < first ? second : first, second < first ? first : second, limit};
  for (int j = 0; j < 3; j++) {
    if (!(ends[j] > from && ends[j] <= limit)) continue;
    Bracket in = {from, ends[j], evaluateSurface(p, f, from), evaluateSurface(p, f, ends[j])};
    if (in.fb > 0) return findRoot(p, f, in);
    from = ends[j];
  }
  return -1;
}

static void enclosePath(const Path *p, double a, double b, double *lo, double *hi) {
  for (int i = 0; i < DIM; i++) {
    const double *c = p->curve[i];
    double first = evaluateCubic(c, a), last = evaluateCubic(c, b);
    Interval hull = computeHull(first, first + (b - a) / 3 * differentiateCubic(c, a), last - (b - a) / 3 * differentiateCubic(c, b), last);
    lo[i] = projectState(i, hull.lo), hi[i] = projectState(i, hull.hi);
    if (isPeriodicState[i] && hi[i] - lo[i] < hull.hi - hull.lo - getWidth(i) / 2) lo[i] = stateLo[i], hi[i] = stateHi[i];
  }
}

static int mayIntersect(const Path *p, int shape, double a, double b) {
  double lo[DIM], hi[DIM];
  enclosePath(p, a, b, lo, hi);
  return intersectsBox(shapeBounds + 2 * DIM * shape, lo, hi) && encloseShape(shape, lo, hi).hi >= 0;
}

static int searchBracket(Path *p, int shape, Bracket in, Bracket *found) {
  *found = in;
  if (in.fb >= 0) return 1;
  if (--p->evaluationsLeft < 0) return 0;
  double middle = (in.a + in.b) / 2, level = computePathLevel(p, shape, middle);
  double allowance = 2 * maxOf(in.fa + in.fb - 2 * level, 0) + maxOf(fabs(level - in.fa), fabs(level - in.fb)) / 4;
  Bracket lower = {in.a, middle, in.fa, level}, upper = {middle, in.b, level, in.fb};
  if ((level >= 0 || 2 * level - in.fb + allowance >= 0) && searchBracket(p, shape, lower, found)) return 1;
  return 2 * level - in.fa + allowance >= 0 && searchBracket(p, shape, upper, found);
}

/* Searches the fractions from a to b for a maximum of the level set that reaches 0. */
static int bracketEntry(Path *p, int shape, double a, double b, Bracket *found) {
  Bracket in = {a, b, computePathLevel(p, shape, a), computePathLevel(p, shape, b)};
  p->evaluationsLeft = MAX_BRACKET_EVALUATIONS;
  return searchBracket(p, shape, in, found);
}

static int bisectInterval(Path *p, int shape, double a, double b, int forkCount, Bracket *found) {
  while (forkCount > 0 && b - a > MIN_INTERVAL) {
    double middle = a + 0.4871 * (b - a);
    if (computePathLevel(p, shape, middle) >= 0) return bracketEntry(p, shape, a, middle, found);
    int isInFirst = mayIntersect(p, shape, a, middle), isInSecond = mayIntersect(p, shape, middle, b);
    if (!isInFirst && !isInSecond) return 0;
    if (isInFirst && isInSecond && bisectInterval(p, shape, a, middle, --forkCount, found)) return 1;
    if (isInSecond) a = middle;
    else b = middle;
  }
  return bracketEntry(p, shape, a, b, found);
}

static double searchInterval(Path *p, int shape, double a, double b) {
  Surface f = {shape, 0, 0, 0};
  Bracket in = {a, b, 0, computePathLevel(p, shape, b)};
  double entry = -1;
  if (in.fb >= 0) {
    in.fa = computePathLevel(p, shape, a);
    entry = findRoot(p, f, in);
    if (isConcaveShape[shape]) return entry;
    b = minOf(entry - 2 * LOCATION_TOLERANCE, entry - (entry - a) / 16);
  }
  return b > a && mayIntersect(p, shape, a, b) && bisectInterval(p, shape, a, b, MAX_FORKS, &in) ? findRoot(p, f, in) : entry;
}

static double findEntry(Path *p, int shape, double limit) {
  double from = 0;
  /* A path that starts inside an event's condition must leave it first. */
  while (shape >= REGION_COUNT && from < limit && !(computePathLevel(p, shape, from) < 0)) from = maxOf(minOf(4 * from, from + 0.125), LOCATION_TOLERANCE);
  if (shape >= REGION_COUNT && from >= limit) return -1;
  for (;;) {
    double to = limit;
    for (int j = 0; j < p->breakpointCount; j++) {
      if (p->breakpoints[j] > from && p->breakpoints[j] < to) to = p->breakpoints[j];
    }
    double entry = searchInterval(p, shape, from, to);
    if (entry >= 0 || to == limit) return entry;
    from = to;
  }
}

/* Returns the status with which the path ends, or ACTIVE, and leaves the state there in p->point. It looks at the first shapeCount shapes. */
static int searchPath(Path *p, int shapeCount, double *fraction) {
  int status = ACTIVE;
  double face = 0;
  *fraction = 1, p->breakpointCount = 0, p->axis = 0;
  for (int i = 0; i < DIM; i++) {
    for (int side = 0; side < 2; side++) {
      if (!(side ? p->hi[i] >= minOf(stateHi[i], exitBounds[2 * i + 1]) : p->lo[i] <= stateLo[i])) continue;
      int edgeStatus = edgeStatuses[2 * i + side];
      double bound = side ? stateHi[i] : stateLo[i];
      Surface f = {-1, i, edgeStatus == ACTIVE ? bound : exitBounds[2 * i + side], 2 * side - 1};
      double at = findFaceCrossing(p, f, *fraction);
      if (at >= 0 && edgeStatus == ACTIVE) {
        p->breakpoints[p->breakpointCount++] = at - LOCATION_TOLERANCE;
        p->breakpoints[p->breakpointCount++] = at;
      } else if (at >= 0) {
        *fraction = p->curve[i][0] == bound && f.outward * p->curve[i][1] > 0 ? 0 : at;
        status = edgeStatus, p->axis = i, face = bound;
      }
    }
  }
  for (int shape = 0; shape < REGION_COUNT + EVENT_COUNT && shape < shapeCount; shape++) {
    double at = intersectsBox(shapeBounds + 2 * DIM * shape, p->lo, p->hi) ? findEntry(p, shape, *fraction) : -1;
    if (at >= 0 && (status < IN_REGION || at < *fraction - 2 * LOCATION_TOLERANCE)) *fraction = at, status = IN_REGION + shape;
  }
  if (status != ACTIVE) interpolatePath(p, *fraction);
  if (status != ACTIVE && status < IN_REGION) p->point[p->axis] = face;
  return status;
}

static void loadSegment(Path *p, const double *from, const double *to) {
  for (int i = 0; i < DIM; i++) loadLine(p, i, from[i], subtractStates(i, from[i], to[i]));
}

/* Reports whether the segment from a to b meets a region. If b lies in it, the result is whether it hides its interior. */
static int crossesRegion(int region, const double *a, const double *b) {
  const double start = 1e-9, end = 1 - 1e-7;
  Path p;
  Bracket found;
  loadSegment(&p, a, b);
  if (computeLevel(region, b) >= 0) return hidesInterior[region];
  if (isConcaveShape[region]) return bracketEntry(&p, region, start, end, &found);
  return mayIntersect(&p, region, start, end) && bisectInterval(&p, region, start, end, MAX_FORKS - 1, &found);
}
