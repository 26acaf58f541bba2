"""Operations on pixels and boxes that several methods share."""
