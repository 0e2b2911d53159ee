// Exported kernels include this, and use nothing from it.
#pragma once
