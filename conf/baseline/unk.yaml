name: unk
