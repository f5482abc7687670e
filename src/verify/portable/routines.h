// The verifier's entry points. This file is compiled only at run time.
#pragma once

#include "verify/portable/plant.h"

KG_ROUTINE(fill, kg::FillJob, kg::fill_items)
KG_ROUTINE(compare, kg::CompareJob, kg::compare_items)
KG_ROUTINE(plant, kg::PlantJob, kg::plant_items)
KG_ROUTINE(find_largest, kg::LargestJob, kg::find_largest)
KG_ROUTINE(differ, kg::DifferJob, kg::differ_items)
KG_ROUTINE(rearrange, kg::RearrangeJob, kg::rearrange_items)
KG_ROUTINE(scale, kg::ScaleJob, kg::scale_items)
