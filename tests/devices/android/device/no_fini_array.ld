/* Bionic's exit() runs no library's destructor functions, and the executable's too early to be of use. */
SECTIONS { /DISCARD/ : { *(.fini_array .fini_array.*) } } INSERT BEFORE .init_array;
