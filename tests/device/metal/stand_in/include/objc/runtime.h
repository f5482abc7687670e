// As much of Apple's system headers as metal-cpp needs. The files beside this one include it, and add what is a
// framework's.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

struct objc_object {};
using id = objc_object*;
using SEL = struct objc_selector*;
using Class = struct objc_class*;
using Protocol = objc_object;

using dispatch_data_t = struct dispatch_data_s*;
using dispatch_queue_t = struct dispatch_queue_s*;
using kern_return_t = int;
using task_id_token_t = unsigned;

#define TARGET_OS_OSX 1

extern "C" {
Class objc_lookUpClass(const char* name);
Protocol* objc_getProtocol(const char* name);
SEL sel_registerName(const char* name);
void objc_msgSend();
void objc_msgSend_fpret();
void objc_msgSend_stret();
}
