debian git libvulkan-dev pkgconf
