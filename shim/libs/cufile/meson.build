# Builds the face of cuFile.

face = {'sources': files('batch.c', 'registry.c', 'session.c', 'transfer.c')}
