#!/bin/sh
awk "BEGIN { printf \"%.17g\n\", 2 * $1 + $2 }"
