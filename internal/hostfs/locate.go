package hostfs

// Locate returns where name would be on this machine, whether it exists or not, for watching it.
func (f FS) Locate(name string) string { return f.layout.locate(f.abs(name)) }
