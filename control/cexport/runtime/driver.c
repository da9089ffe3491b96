/* Evaluates a controller at the states on standard input, for the comparison in check.go. All numbers are binary doubles.
 * Each input record is a state and the controls for the filter. Each output record is the value, the policy's result and
 * its controls, then the filter's. The last number is the processor time of the policy's calls, in seconds. */
#include <stdio.h>
#include <time.h>

#include "controller.h"

enum { STATE_COUNT = NAME_STATE_COUNT, CONTROL_COUNT = NAME_CONTROL_COUNT, BATCH_SIZE = 500 };

int main(void) {
  static double inputs[BATCH_SIZE][STATE_COUNT + CONTROL_COUNT], outputs[BATCH_SIZE][3 + 2 * CONTROL_COUNT];
  double seconds = 0;
  for (size_t count; (count = fread(inputs, sizeof inputs[0], BATCH_SIZE, stdin)) > 0; fwrite(outputs, sizeof outputs[0], count, stdout)) {
    clock_t start = clock();
    for (size_t k = 0; k < count; k++) outputs[k][1] = NAME_policy(inputs[k], &outputs[k][2]);
    seconds += (double)(clock() - start) / CLOCKS_PER_SEC;
    for (size_t k = 0; k < count; k++) {
      outputs[k][0] = NAME_value(inputs[k]);
#if NAME_HAS_FILTER
      for (int j = 0; j < CONTROL_COUNT; j++) outputs[k][3 + CONTROL_COUNT + j] = inputs[k][STATE_COUNT + j];
      outputs[k][2 + CONTROL_COUNT] = NAME_filter(inputs[k], &outputs[k][3 + CONTROL_COUNT], NULL);
#endif
    }
  }
  return fwrite(&seconds, sizeof seconds, 1, stdout) != 1;
}
