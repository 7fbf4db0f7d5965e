"""The process in which exports are read and analysed."""
