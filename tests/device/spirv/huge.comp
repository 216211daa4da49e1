#version 450
// expect: refused: workgroup size: 100000
// spec: 0=100000
layout(local_size_x_id = 0) in;
void main() {}
