/* A convolution of host arrays, in C. It prints 1 3 5 7 4.
 *
 *   cc convolve.c $(pkg-config --cflags --libs faltung) */
#include <faltung/faltung.h>
#include <stdio.h>

int main(void) {
  const char* text = "input x: f32[N]\n const k: f32[K]\n output y = convolve(x, k)";
  const float x[] = {1, 2, 3, 4}, k[] = {1, 1};
  float y[5];
  const faltung_argument arguments[] = {{.name = "x", .data = x, .bytes = sizeof x, .storage = FALTUNG_F32},
                                        {.name = "k", .data = k, .bytes = sizeof k, .storage = FALTUNG_F32},
                                        {.name = "y", .data = y, .bytes = sizeof y, .storage = FALTUNG_F32}};
  faltung_device* device = NULL;
  faltung_pipeline* filter = NULL;
  faltung_error* error = NULL;
  faltung_status status = faltung_device_open(NULL, &device, &error);
  if (status == FALTUNG_OK) status = faltung_pipeline_create(text, NULL, &filter, &error);
  if (status == FALTUNG_OK) status = faltung_pipeline_run(filter, device, 3, arguments, &error);

  if (status == FALTUNG_OK) {
    printf("%g %g %g %g %g\n", y[0], y[1], y[2], y[3], y[4]);
  } else {
    fprintf(stderr, "%s\n", faltung_error_message(error));
  }
  faltung_error_free(error);
  faltung_pipeline_free(filter);
  faltung_device_free(device);
  return (int)status;
}
