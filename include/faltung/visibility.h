/* Marks what the shared libraries export. All else in them is hidden. */
#pragma once

#if defined(_WIN32) && defined(FALTUNG_EXPORTS)
#define FALTUNG_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define FALTUNG_API __attribute__((visibility("default")))
#else
#define FALTUNG_API
#endif
