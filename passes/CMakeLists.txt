faltung_stage(faltung_ir)

# Each folder, and the folders that it may include. All may include the headers beside this file.
faltung_layers(
  .
  cost
  rewrite
  "plan rewrite cost"
  "fuse rewrite cost"
  "schedule fuse cost"
  "memory rewrite fuse schedule cost"
  "lower memory"
  split)
