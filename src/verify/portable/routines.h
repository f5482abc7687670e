// The verifier's entry points. This file is compiled only at run time.
#pragma once

#include "verify/portable/locate.h"
#include "verify/portable/plant.h"
#include "verify/portable/quantised.h"

KG_ROUTINE(fill, kg::FillJob, kg::fill_items)
KG_ROUTINE(compare, kg::CompareJob, kg::compare_items)
KG_ROUTINE(locate, kg::LocateJob, kg::locate_items)
KG_ROUTINE(plant, kg::PlantJob, kg::plant_items)
KG_ROUTINE(find_largest, kg::LargestJob, kg::find_largest)
KG_ROUTINE(differ, kg::DifferJob, kg::differ_items)
KG_ROUTINE(rearrange, kg::RearrangeJob, kg::rearrange_items)
KG_ROUTINE(convert, kg::ConvertJob, kg::convert_items)
KG_ROUTINE(scale, kg::ScaleJob, kg::scale_items)
KG_ROUTINE(quantise, kg::QuantiseJob, kg::allow_for_quantiser)
