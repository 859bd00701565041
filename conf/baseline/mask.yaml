name: mask
