name: pad
