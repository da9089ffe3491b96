/* Interval arithmetic, as in sim/formula/interval.go. An interval with lo > hi holds no number. */

typedef struct {
  double lo, hi;
  int mayBeNaN, mayJump; /* only markJump sets the latter */
} Interval;

static inline Interval makeInterval(double lo, double hi, int mayBeNaN) {
  Interval s = {lo, hi, mayBeNaN, 0};
  return s;
}

static inline Interval makeEmpty(int mayBeNaN) { return makeInterval(INFINITY, -INFINITY, mayBeNaN); }

static inline Interval encloseNumber(double v) { return isnan(v) ? makeEmpty(1) : makeInterval(v, v, 0); }

static inline double getNumber(Interval s) { return s.lo > s.hi ? (double)NAN : s.lo; }

/* Records whether the formula that s encloses may be discontinuous over the box. */
static inline Interval markJump(Interval s, int mayJump) {
  s.mayJump = mayJump && s.lo != s.hi;
  return s;
}

static inline int containsNumber(Interval s, double v) { return s.lo <= v && v <= s.hi; }

static inline int isUnbounded(Interval s) { return s.lo == -INFINITY || s.hi == INFINITY; }

static Interval joinIntervals(Interval s, Interval t) { return makeInterval(minOf(s.lo, t.lo), maxOf(s.hi, t.hi), s.mayBeNaN || t.mayBeNaN); }

static inline Interval computeHull(double a, double b, double c, double d) {
  return makeInterval(minOf(minOf(a, b), minOf(c, d)), maxOf(maxOf(a, b), maxOf(c, d)), 0);
}

static Interval roundOutward(Interval s) {
  const double down = 1 - 0x1p-46, up = 1 + 0x1p-46;
  return makeInterval(minOf(s.lo * down, s.lo * up), maxOf(s.hi * down, s.hi * up), s.mayBeNaN);
}

/* Completes the result s of an operation on a and b that does not mask NaN. */
static Interval propagateNaN(Interval s, Interval a, Interval b) {
  if (a.lo > a.hi || b.lo > b.hi) return makeEmpty(1);
  if (isnan(s.lo) || isnan(s.hi)) return makeInterval(-INFINITY, INFINITY, 1);
  return makeInterval(s.lo, s.hi, s.mayBeNaN || a.mayBeNaN || b.mayBeNaN);
}

static Interval encloseNeg(Interval a) { return makeInterval(-a.hi, -a.lo, 0); }

static Interval encloseAdd(Interval a, Interval b) { return makeInterval(a.lo + b.lo, a.hi + b.hi, isUnbounded(a) && isUnbounded(b)); }

static Interval encloseSub(Interval a, Interval b) { return encloseAdd(a, encloseNeg(b)); }

static Interval encloseAbs(Interval a) { return makeInterval(maxOf(maxOf(a.lo, -a.hi), 0), maxOf(-a.lo, a.hi), 0); }

static Interval encloseMin(Interval a, Interval b) { return makeInterval(minOf(a.lo, b.lo), minOf(a.hi, b.hi), 0); }

static Interval encloseMax(Interval a, Interval b) { return makeInterval(maxOf(a.lo, b.lo), maxOf(a.hi, b.hi), 0); }

static Interval encloseFloor(Interval a) { return makeInterval(floor(a.lo), floor(a.hi), 0); }

static Interval encloseMul(Interval a, Interval b) {
  Interval s = computeHull(a.lo * b.lo, a.lo * b.hi, a.hi * b.lo, a.hi * b.hi);
  return makeInterval(s.lo, s.hi, isUnbounded(a) || isUnbounded(b));
}

static Interval encloseSquare(Interval a) {
  a = encloseAbs(a);
  return makeInterval(a.lo * a.lo, a.hi * a.hi, 0);
}

static Interval encloseDiv(Interval a, Interval b) {
  return containsNumber(b, 0) ? makeInterval(-INFINITY, INFINITY, 1) : computeHull(a.lo / b.lo, a.lo / b.hi, a.hi / b.lo, a.hi / b.hi);
}

static Interval encloseMod(Interval a, Interval b) {
  double lo = computeMod(a.lo, b.lo), hi = computeMod(a.hi, b.lo);
  if (b.lo == b.hi && a.hi - a.lo < fabs(b.lo) / 2 && lo <= hi) return makeInterval(lo, hi, 0);
  return makeInterval(minOf(b.lo, 0), maxOf(b.hi, 0), isUnbounded(a) || containsNumber(b, 0));
}

static Interval enclosePositivePow(double lo, double hi, Interval b) {
  return roundOutward(computeHull(pow(lo, b.lo), pow(lo, b.hi), pow(hi, b.lo), pow(hi, b.hi)));
}

static Interval enclosePow(Interval a, Interval b) {
  Interval s = a.hi >= 0 ? enclosePositivePow(maxOf(a.lo, 0), fabs(a.hi), b) : makeEmpty(0);
  if (a.lo >= 0) return s;
  Interval magnitude = enclosePositivePow(maxOf(-a.hi, 0), -a.lo, b);
  if (b.lo == b.hi && fmod(b.lo, 2) == 0) return joinIntervals(s, magnitude);
  if (b.lo == b.hi && fabs(fmod(b.lo, 2)) == 1) return joinIntervals(s, encloseNeg(magnitude));
  if (ceil(b.lo) > b.hi && a.lo > -INFINITY) return joinIntervals(s, makeEmpty(1));
  return joinIntervals(s, makeInterval(-magnitude.hi, magnitude.hi, 1));
}

static Interval encloseHypot(Interval a, Interval b) {
  a = encloseAbs(a), b = encloseAbs(b);
  return roundOutward(makeInterval(computeHypot(a.lo, b.lo), computeHypot(a.hi, b.hi), 0));
}

static Interval encloseAtan2(Interval y, Interval x) {
  if (x.lo <= 0 && containsNumber(y, 0)) return makeInterval(-acos(-1), acos(-1), 0);
  return roundOutward(computeHull(atan2(y.lo, x.lo), atan2(y.lo, x.hi), atan2(y.hi, x.lo), atan2(y.hi, x.hi)));
}

/* f is monotone from lo to hi, and NaN elsewhere. */
static Interval encloseMonotone(double (*f)(double), double lo, double hi, Interval a) {
  if (a.hi < lo || a.lo > hi) return makeEmpty(1);
  double p = f(maxOf(a.lo, lo)), q = f(minOf(a.hi, hi));
  return roundOutward(makeInterval(minOf(p, q), maxOf(p, q), a.lo < lo || a.hi > hi));
}

static Interval encloseCosh(Interval a) { return encloseMonotone(cosh, 0, INFINITY, encloseAbs(a)); }

/* f has the period 2 pi, and a maximum after peakTurn of it. */
static Interval encloseSinusoid(double (*f)(double), double peakTurn, Interval a) {
  if (maxOf(-a.lo, a.hi) > 1e6) return makeInterval(-1, 1, isUnbounded(a));
  double p = f(a.lo), q = f(a.hi), from = a.lo / (2 * acos(-1)) - peakTurn - 1e-9, to = a.hi / (2 * acos(-1)) - peakTurn + 1e-9;
  Interval s = roundOutward(computeHull(p, q, p, q));
  if (s.hi > 1 || ceil(from) <= to) s.hi = 1;
  if (s.lo < -1 || ceil(from - 0.5) <= to - 0.5) s.lo = -1;
  return s;
}

static Interval encloseCondition(int mayBeTrue, int mayBeFalse, int mayBeNaN) {
  return mayBeTrue || mayBeFalse ? makeInterval(!mayBeFalse, mayBeTrue, mayBeNaN) : makeEmpty(mayBeNaN);
}

static Interval encloseLess(Interval a, Interval b) { return encloseCondition(a.lo < b.hi, a.hi >= b.lo, 0); }

static Interval encloseLessEq(Interval a, Interval b) { return encloseCondition(a.lo <= b.hi, a.hi > b.lo, 0); }

static Interval encloseEqual(Interval a, Interval b) { return encloseCondition(a.lo <= b.hi && b.lo <= a.hi, a.lo < b.hi || b.lo < a.hi, 0); }

static Interval encloseAnd(Interval a, Interval b) {
  return encloseCondition(containsNumber(a, 1) && containsNumber(b, 1), containsNumber(a, 0) || containsNumber(b, 0), a.mayBeNaN || b.mayBeNaN);
}

static Interval encloseOr(Interval a, Interval b) {
  return encloseCondition(containsNumber(a, 1) || containsNumber(b, 1), containsNumber(a, 0) && containsNumber(b, 0), a.mayBeNaN || b.mayBeNaN);
}

static Interval encloseSelect(Interval a, Interval b, Interval c) {
  Interval s = makeEmpty(a.mayBeNaN);
  if (containsNumber(a, 1)) s = joinIntervals(s, b);
  return containsNumber(a, 0) ? joinIntervals(s, c) : s;
}

static Interval encloseMargin(Interval a, Interval b, Interval tie) {
  if (a.lo > a.hi || b.lo > b.hi) return encloseNumber(UNDEFINED_MARGIN);
  Interval s = makeInterval(computeMargin(a.hi, b.lo, 0), computeMargin(a.lo, b.hi, 0), 0);
  if (containsNumber(s, 0)) s = joinIntervals(s, tie);
  if (s.hi == 0 && tie.hi < 0) s.hi = -0x1p-1074;
  return a.mayBeNaN || b.mayBeNaN ? joinIntervals(s, encloseNumber(UNDEFINED_MARGIN)) : s;
}

/* Each piece contributes its values at the ends of its part of a, and at its stationary points between them. */
static Interval encloseTable(const double *breakpoints, int count, const double *pieces, Interval a) {
  Interval s = makeEmpty(0);
  int first = countAtMost(breakpoints, count, a.lo), last = countAtMost(breakpoints, count, a.hi);
  for (int k = first; k <= last; k++) {
    const double *p = pieces + 7 * k;
    double lo = k > first ? breakpoints[k - 1] : a.lo, hi = k < last ? breakpoints[k] : a.hi;
    double q = -(p[3] + copysign(sqrt(p[3] * p[3] - 3 * p[4] * p[2]), p[3]));
    double points[4] = {lo, hi, p[0] + q / (3 * p[4]), p[0] + p[2] / q};
    for (int j = 0; j < 4; j++) {
      if (points[j] >= lo && points[j] <= hi) s = joinIntervals(s, encloseNumber(evaluatePiece(p, points[j])));
    }
  }
  return s;
}
