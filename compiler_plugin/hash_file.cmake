# Writes the hash of INPUT to OUTPUT, as a string literal.
file(SHA1 ${INPUT} hash)
file(WRITE ${OUTPUT} "\"${hash}\"\n")
