name: zero
