# cmake -DOUTPUT=FILE -DLLVM=VERSION -DSOURCES=LIST -P build_identity.cmake
set(digests ${LLVM})
foreach(source IN LISTS SOURCES)
  file(SHA256 ${source} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 identity ${digests})
string(SUBSTRING ${identity} 0 31 identity)
file(WRITE ${OUTPUT} "namespace lambdajit {\nextern const char build_identity[32] = \"${identity}\";\n}\n")
