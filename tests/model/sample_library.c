// A library with one export of each kind.
int sample_data = 1;

__asm__(".symver old_function, versioned@OLD");
int old_function(void)
{
    return 1;
}

__asm__(".symver new_function, versioned@@NEW");
int new_function(void)
{
    return 2;
}
