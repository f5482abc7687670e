/* Put before every C kernel. C has no conversions of its own for these types, so they are their bits. */
#ifdef __FLT16_MAX__
typedef _Float16 kgauge_f16;
#else
typedef unsigned short kgauge_f16;
#endif
typedef unsigned short kgauge_bf16;
typedef unsigned char kgauge_f8e4m3;
typedef unsigned char kgauge_f8e5m2;
typedef _Bool kgauge_bool;
typedef float _Complex kgauge_c64;
typedef double _Complex kgauge_c128;
