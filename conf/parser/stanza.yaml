_target_: idg_lightning.text.parsers.Stanza
language: ${language}
