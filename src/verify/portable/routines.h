// The verifier's entry points. This file is compiled only at run time.
#pragma once

#include "verify/portable/compare.h"

KG_ROUTINE(fill, kg::FillJob, kg::fill_items)
KG_ROUTINE(compare, kg::CompareJob, kg::compare_items)
KG_ROUTINE(differ, kg::DifferJob, kg::differ_items)
KG_ROUTINE(rearrange, kg::RearrangeJob, kg::rearrange_items)
