faltung_stage(fmt::fmt)
