#include "platform/arguments.h"
