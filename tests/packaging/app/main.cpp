int work(const char* mistake);

int main(int, char** arguments) { return work(arguments[1]); }
