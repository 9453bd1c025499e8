example tickline
