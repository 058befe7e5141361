/* Qt asks for the screen's colour profile, and does without one. */
#define FAILS(name) __declspec(dllexport) void *name(void) { return 0; }

FAILS(CloseColorProfile)
FAILS(GetColorProfileFromHandle)
FAILS(OpenColorProfileW)
FAILS(WcsCreateIccProfile)
