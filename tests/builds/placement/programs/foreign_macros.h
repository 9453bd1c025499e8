// The words that Qt, Windows' headers and Xlib leave defined. The C++ library has been included before them.
#define slots
#define signals public
#define emit
#define foreach Q_FOREACH
#define forever for (;;)

#define min(left, right) ((left) < (right) ? (left) : (right))
#define max(left, right) ((left) > (right) ? (left) : (right))
#define near
#define far
#define pascal
#define cdecl
#define small char
#define hyper long long
#define interface struct
#define IN
#define OUT
#define ERROR 0
#define DELETE 0x10000

#define None 0L
#define Status int
#define Success 0
#define Bool int
#define Always 2
