// A program to be linked in each of the ways that a target can be.
int main(void)
{
    return 0;
}
