"""Pass 6: write each kernel in the language of LLVM, which makes machine code of it."""
