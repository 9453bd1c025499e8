example tickline
debian python3
