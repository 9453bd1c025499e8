debian libvulkan-dev
