/* A file of an exported folder that is in memory. It serves both C and C++. */
#pragma once

#include <stddef.h> /* NOLINT(modernize-deprecated-headers) */

typedef struct faltung_file { /* NOLINT(modernize-use-using) */
  const char* name;           /* Without a folder: "manifest.json". */
  const void* data;
  size_t bytes;
} faltung_file;
