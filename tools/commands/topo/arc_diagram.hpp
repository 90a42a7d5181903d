// Ranks in one row, with arcs above them and all other text below, so that no line can cross a
// label. Graphviz's own layouts route edges over the titles of clusters.
#pragma once

#include <ostream>
#include <string>
#include <vector>

namespace gpu_tuned::tools {

struct ArcDiagram {
    struct Rank {
        int number = 0;
        std::string place;  // such as "GPU 3"
    };

    struct Frame {
        std::string title;
        std::vector<Rank> ranks{};
        std::vector<int> nics{};
        std::vector<Frame> frames{};
    };

    struct Pen {
        std::string colour;
        int width = 2;
        bool has_arrows = true;
        std::string tooltip{};
    };

    struct Arc {
        int from = 0;
        int to = 0;
        Pen pen;
        bool is_mutual = false;
        bool is_dashed = false;
    };

    // Stands for arcs between all of its ranks.
    struct Bar {
        std::vector<int> ranks;
        Pen pen;
        int row = 0;  // bars that overlap need different ones
    };

    std::vector<Frame> frames;  // with each rank once
    std::vector<Arc> arcs;
    std::vector<Bar> bars;
    std::string caption;  // in Graphviz's HTML
};

// In the DOT language, with every position given.
void print(std::ostream& out, const ArcDiagram& diagram);

}  // namespace gpu_tuned::tools
