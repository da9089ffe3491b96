/* Arithmetic with the NaN rules of Go and of package formula. A condition is 1, 0, or NaN for unknown. */

static inline double minOf(double a, double b) { return a < b || isnan(a) ? a : b; }

static inline double maxOf(double a, double b) { return a > b || isnan(a) ? a : b; }

static inline double clampTo(double x, double lo, double hi) { return minOf(maxOf(x, lo), hi); }

static inline void copyNumbers(double *to, const double *from, int count) {
  for (int i = 0; i < count; i++) to[i] = from[i];
}

static double wrapInto(double x, double lo, double hi) { return clampTo(x - (hi - lo) * floor((x - lo) / (hi - lo)), lo, hi); }

static double subtractPeriodic(double from, double to, double period) { return to - from - period * round((to - from) / period); }

static inline double encodeCondition(int isTrue, int isFalse) { return isTrue ? 1.0 : isFalse ? 0.0 : (double)NAN; }

static inline double computeLess(double a, double b) { return encodeCondition(a < b, a >= b); }

static inline double computeLessEq(double a, double b) { return encodeCondition(a <= b, a > b); }

static inline double computeEqual(double a, double b) { return encodeCondition(a == b, a < b || a > b); }

static inline double computeAnd(double a, double b) { return encodeCondition(a == 1 && b == 1, a == 0 || b == 0); }

static inline double computeOr(double a, double b) { return encodeCondition(a == 1 || b == 1, a == 0 && b == 0); }

static inline double computeSelect(double a, double b, double c) { return isnan(a) ? a : a != 0 ? b : c; }

static inline double computeMargin(double a, double b, double tie) { return a == b ? tie : isnan(b - a) ? UNDEFINED_MARGIN : b - a; }

static double computeMod(double a, double b) {
  double r = fmod(a + 0.0, b + 0.0);
  return r != 0 && (r < 0) != (b < 0) ? r + b : r;
}

static double computePow(double a, double b) { return isnan(a) || isnan(b) ? (double)NAN : pow(a + 0.0, b + 0.0); }

static double computeAtan2(double y, double x) { return atan2(y + 0.0, x + 0.0); }

static double computeHypot(double a, double b) {
  double sum = a * a + b * b;
  return isnan(sum) || (sum >= 0x1p-960 && isfinite(sum)) ? sqrt(sum) : hypot(a, b);
}

/* Returns the number of sorted values that are at most x. */
static int countAtMost(const double *sorted, int count, double x) {
  int from = 0;
  while (from < count) {
    int middle = (from + count) / 2;
    if (sorted[middle] <= x) from = middle + 1;
    else count = middle;
  }
  return from;
}

/* A piece of a table is its origin, four coefficients, and the least and greatest of its values. */
static double evaluatePiece(const double *p, double x) {
  double d = x - p[0];
  return p[5] == p[6] ? p[5] : clampTo(p[1] + d * (p[2] + d * (p[3] + d * p[4])), p[5], p[6]);
}

static double computeTable(const double *breakpoints, int count, const double *pieces, double x) {
  return isnan(x) ? x : evaluatePiece(pieces + 7 * countAtMost(breakpoints, count, x), x);
}
