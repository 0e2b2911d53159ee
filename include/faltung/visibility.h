/* Marks what the shared libraries export. All else in them is hidden. */
#pragma once

#if defined(__GNUC__)
#define FALTUNG_API __attribute__((visibility("default")))
#else
#define FALTUNG_API
#endif
