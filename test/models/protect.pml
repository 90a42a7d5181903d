/* Turns a protection on, unless the variable WITHOUT names it. So one verifier serves all mutants. */
#define PROTECT(name) c_code { now.name = strcmp(getenv("WITHOUT"), #name) != 0; }
