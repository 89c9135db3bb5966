"""Operations on history, changes, corrections and reviews."""
