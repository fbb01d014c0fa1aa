; A generated program, shrunk. It has so many lane masks that some are spilt to memory, and it
; merges them in blocks that run with no lanes.
target triple = "amdgcn-amd-amdhsa"
@table = internal addrspace(4) constant [32 x i32] [i32 0, i32 -1640531527, i32 1013904242, i32 -626627285, i32 2027808484, i32 387276957, i32 -1253254570, i32 1401181199, i32 -239350328, i32 -1879881855, i32 774553914, i32 -865977613, i32 1788458156, i32 147926629, i32 -1492604898, i32 1161830871, i32 -478700656, i32 -2119232183, i32 535203586, i32 -1105327941, i32 1549107828, i32 -91423699, i32 -1731955226, i32 922480543, i32 -718050984, i32 1936384785, i32 295853258, i32 -1344678269, i32 1309757500, i32 -330774027, i32 -1971305554, i32 683130215], align 16

define amdgpu_kernel void @fuzz(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias readonly %in, ptr addrspace(1) %own, ptr addrspace(1) %far, ptr addrspace(1) %shared, i32 %a, i8 %b, i64 %c, i16 %d, float %e, i32 %size) "amdgpu-waves-per-eu"="8" {
b0:
  %v1 = call i32 @llvm.amdgcn.workitem.id.x()
  %v2 = zext i32 %v1 to i64
  %v3 = getelementptr inbounds i8, ptr addrspace(1) %out, i64 %v2
  %v4 = load i8, ptr addrspace(1) %in, align 1
  %v5 = trunc i8 %v4 to i1
  %v6 = load i8, ptr addrspace(1) %in, align 1
  %v7 = trunc i8 %v6 to i1
  %v8 = load i8, ptr addrspace(1) %in, align 1
  %v9 = trunc i8 %v8 to i1
  %v10 = zext i32 %v1 to i64
  %v11 = getelementptr inbounds [1 x i8], ptr addrspace(1) %in, i64 %v10
  %v12 = load i8, ptr addrspace(1) %v11, align 1
  %v13 = trunc i8 %v12 to i1
  %v14 = load i8, ptr addrspace(1) %in, align 1
  %v15 = trunc i8 %v14 to i1
  %v16 = load i8, ptr addrspace(1) %in, align 1
  %v17 = trunc i8 %v16 to i1
  %v18 = load i8, ptr addrspace(1) %in, align 1
  %v19 = trunc i8 %v18 to i1
  %v20 = addrspacecast ptr addrspace(1) %in to ptr addrspace(4)
  %v21 = load i8, ptr addrspace(4) %v20, align 1
  %v22 = trunc i8 %v21 to i1
  %v23 = getelementptr i8, ptr addrspace(4) @table, i32 %v1
  %v24 = load i8, ptr addrspace(4) %v23, align 1
  %v25 = trunc i8 %v24 to i1
  %v26 = load i8, ptr addrspace(1) %in, align 1
  %v27 = trunc i8 %v26 to i1
  %v28 = load i8, ptr addrspace(1) %in, align 1
  %v29 = trunc i8 %v28 to i1
  %v30 = load i8, ptr addrspace(1) %in, align 1
  %v31 = trunc i8 %v30 to i1
  %v32 = load i8, ptr addrspace(1) %in, align 1
  %v33 = trunc i8 %v32 to i1
  %v34 = load i8, ptr addrspace(1) %in, align 1
  %v35 = trunc i8 %v34 to i1
  %v36 = load i8, ptr addrspace(1) %in, align 1
  %v37 = trunc i8 %v36 to i1
  %v38 = load i8, ptr addrspace(1) %in, align 1
  %v39 = trunc i8 %v38 to i1
  %v40 = load i8, ptr addrspace(1) %in, align 1
  %v41 = trunc i8 %v40 to i1
  %v42 = sext i32 %v1 to i64
  %v43 = getelementptr [1 x i8], ptr addrspace(4) @table, i64 %v42
  %v44 = load i8, ptr addrspace(4) %v43, align 1
  %v45 = trunc i8 %v44 to i1
  %v46 = load i8, ptr addrspace(1) %in, align 1
  %v47 = trunc i8 %v46 to i1
  %v48 = load i8, ptr addrspace(1) %in, align 1
  %v49 = trunc i8 %v48 to i1
  %v50a = call { i32, i1 } @llvm.sadd.with.overflow(i32 %v1, i32 864705804)
  %v50b = extractvalue { i32, i1 } %v50a, 0
  %v50c = extractvalue { i32, i1 } %v50a, 1
  %v50 = freeze i1 %v50c
  %v51 = load i8, ptr addrspace(1) %in, align 1
  %v52 = trunc i8 %v51 to i1
  %v53 = load i8, ptr addrspace(1) %in, align 1
  %v54 = trunc i8 %v53 to i1
  %v55 = load i8, ptr addrspace(1) %in, align 1
  %v56 = trunc i8 %v55 to i1
  %v57 = load i8, ptr addrspace(1) %in, align 1
  %v58 = trunc i8 %v57 to i1
  br i1 %v33, label %b19, label %b2
b1:
  %p95 = phi ptr addrspace(1) [ %p1769, %b24 ], [ %p2978, %b32 ], [ %p3350, %b41 ], [ %p374, %b67 ]
  %p110 = phi i1 [ %p1784, %b24 ], [ %p2993, %b32 ], [ %p3365, %b41 ], [ %p389, %b67 ]
  %p111 = phi i1 [ %p1785, %b24 ], [ %p2994, %b32 ], [ %p3366, %b41 ], [ %p390, %b67 ]
  %p114 = phi i1 [ %p1788, %b24 ], [ %p2997, %b32 ], [ %p3369, %b41 ], [ %p393, %b67 ]
  %p115 = phi i1 [ %p1789, %b24 ], [ %p2998, %b32 ], [ %p3370, %b41 ], [ %p394, %b67 ]
  %p116 = phi i1 [ %p1790, %b24 ], [ %p2999, %b32 ], [ %p3371, %b41 ], [ %p395, %b67 ]
  %p117 = phi i1 [ %p1791, %b24 ], [ %p3000, %b32 ], [ %p3372, %b41 ], [ %p396, %b67 ]
  %p118 = phi i1 [ %p1792, %b24 ], [ %p3001, %b32 ], [ %p3373, %b41 ], [ %p397, %b67 ]
  %p120 = phi i1 [ %p1794, %b24 ], [ %p3003, %b32 ], [ %p3375, %b41 ], [ %p399, %b67 ]
  %p121 = phi i1 [ %p1795, %b24 ], [ %p3004, %b32 ], [ %p3376, %b41 ], [ %p400, %b67 ]
  %p123 = phi i1 [ %p1797, %b24 ], [ %p3006, %b32 ], [ %p3378, %b41 ], [ %p402, %b67 ]
  %p124 = phi i1 [ %p1798, %b24 ], [ %p3007, %b32 ], [ %p3379, %b41 ], [ %p403, %b67 ]
  %p126 = phi i1 [ %p1800, %b24 ], [ %p3009, %b32 ], [ %p3381, %b41 ], [ %p405, %b67 ]
  %p129 = phi i1 [ %p1803, %b24 ], [ %p3012, %b32 ], [ %p3384, %b41 ], [ %p408, %b67 ]
  %p131 = phi i1 [ %p1805, %b24 ], [ %p3014, %b32 ], [ %p3386, %b41 ], [ %p410, %b67 ]
  %p132 = phi i1 [ %p1806, %b24 ], [ %p3015, %b32 ], [ %p3387, %b41 ], [ %p411, %b67 ]
  %p133 = phi i1 [ %p1807, %b24 ], [ %p3016, %b32 ], [ %p3388, %b41 ], [ %p412, %b67 ]
  %p136 = phi i1 [ %p1810, %b24 ], [ %p3019, %b32 ], [ %p3391, %b41 ], [ %p415, %b67 ]
  %p137 = phi i1 [ %p1811, %b24 ], [ %p3020, %b32 ], [ %p3392, %b41 ], [ %p416, %b67 ]
  %p138 = phi i1 [ %p1812, %b24 ], [ %p3021, %b32 ], [ %p3393, %b41 ], [ %p417, %b67 ]
  %p139 = phi i1 [ %p1813, %b24 ], [ %p3022, %b32 ], [ %p3394, %b41 ], [ %p418, %b67 ]
  %p144 = phi i1 [ %p1818, %b24 ], [ %p3027, %b32 ], [ %p3399, %b41 ], [ %p423, %b67 ]
  %p146 = phi i1 [ %p1820, %b24 ], [ %p3029, %b32 ], [ %p3401, %b41 ], [ %p425, %b67 ]
  %p149 = phi i1 [ %p1823, %b24 ], [ %p3032, %b32 ], [ %p3404, %b41 ], [ %p428, %b67 ]
  %p152 = phi i1 [ %p1826, %b24 ], [ %p3035, %b32 ], [ %p3407, %b41 ], [ %p431, %b67 ]
  %p156 = phi i1 [ %p1830, %b24 ], [ %p3039, %b32 ], [ %p3411, %b41 ], [ %p435, %b67 ]
  %p160 = phi i1 [ %p1834, %b24 ], [ %p3043, %b32 ], [ %p3415, %b41 ], [ %p439, %b67 ]
  %p161 = phi i1 [ %p1835, %b24 ], [ %p3044, %b32 ], [ %p3416, %b41 ], [ %p440, %b67 ]
  %p163 = phi i1 [ %p1837, %b24 ], [ %p3046, %b32 ], [ %p3418, %b41 ], [ %p442, %b67 ]
  %p164 = phi i1 [ %p1838, %b24 ], [ %p3047, %b32 ], [ %p3419, %b41 ], [ %p443, %b67 ]
  %p166 = phi i1 [ %p1840, %b24 ], [ %p3049, %b32 ], [ %p3421, %b41 ], [ %p445, %b67 ]
  %p168 = phi i1 [ %p1842, %b24 ], [ %p3051, %b32 ], [ %p3423, %b41 ], [ %p447, %b67 ]
  %p171 = phi i1 [ %p1845, %b24 ], [ %p3054, %b32 ], [ %p3426, %b41 ], [ %p450, %b67 ]
  %v59 = zext i1 %p110 to i8
  store i8 %v59, ptr addrspace(1) %p95, align 1
  %v61 = zext i1 %p111 to i8
  store i8 %v61, ptr addrspace(1) %p95, align 1
  %v63 = zext i1 %p114 to i8
  store i8 %v63, ptr addrspace(1) %p95, align 1
  %v65 = zext i1 %p115 to i8
  store i8 %v65, ptr addrspace(1) %p95, align 1
  %v67 = zext i1 %p116 to i8
  store i8 %v67, ptr addrspace(1) %p95, align 1
  %v69 = zext i1 %p117 to i8
  store i8 %v69, ptr addrspace(1) %p95, align 1
  %v71 = zext i1 %p118 to i8
  store i8 %v71, ptr addrspace(1) %p95, align 1
  %v73 = zext i1 %p120 to i8
  store i8 %v73, ptr addrspace(1) %p95, align 1
  %v75 = zext i1 %p121 to i8
  store i8 %v75, ptr addrspace(1) %p95, align 1
  %v77 = zext i1 %p123 to i8
  store i8 %v77, ptr addrspace(1) %p95, align 1
  %v79 = zext i1 %p124 to i8
  store i8 %v79, ptr addrspace(1) %p95, align 1
  %v81 = zext i1 %p126 to i8
  store i8 %v81, ptr addrspace(1) %p95, align 1
  %v83 = zext i1 %p129 to i8
  store i8 %v83, ptr addrspace(1) %p95, align 1
  %v85 = zext i1 %p131 to i8
  store i8 %v85, ptr addrspace(1) %p95, align 1
  %v87 = zext i1 %p132 to i8
  store i8 %v87, ptr addrspace(1) %p95, align 1
  %v89 = zext i1 %p133 to i8
  store i8 %v89, ptr addrspace(1) %p95, align 1
  %v91 = zext i1 %p136 to i8
  store i8 %v91, ptr addrspace(1) %p95, align 1
  %v93 = zext i1 %p137 to i8
  store i8 %v93, ptr addrspace(1) %p95, align 1
  %v95 = zext i1 %p138 to i8
  store i8 %v95, ptr addrspace(1) %p95, align 1
  %v97 = zext i1 %p139 to i8
  store i8 %v97, ptr addrspace(1) %p95, align 1
  %v99 = zext i1 %p144 to i8
  store i8 %v99, ptr addrspace(1) %p95, align 1
  %v101 = zext i1 %p146 to i8
  store i8 %v101, ptr addrspace(1) %p95, align 1
  %v103 = zext i1 %p149 to i8
  store i8 %v103, ptr addrspace(1) %p95, align 1
  %v105 = zext i1 %p152 to i8
  store i8 %v105, ptr addrspace(1) %p95, align 1
  %v107 = zext i1 %p156 to i8
  store i8 %v107, ptr addrspace(1) %p95, align 1
  %v109 = zext i1 %p160 to i8
  store i8 %v109, ptr addrspace(1) %p95, align 1
  %v111 = zext i1 %p161 to i8
  store i8 %v111, ptr addrspace(1) %p95, align 1
  %v113 = zext i1 %p163 to i8
  %v114 = getelementptr inbounds i8, ptr addrspace(1) %p95, i64 202
  store i8 %v113, ptr addrspace(1) %v114, align 1
  %v116 = zext i1 %p164 to i8
  %v117 = getelementptr inbounds i8, ptr addrspace(1) %p95, i64 203
  store i8 %v116, ptr addrspace(1) %v117, align 1
  %v119 = zext i1 %p166 to i8
  %v120 = getelementptr inbounds i8, ptr addrspace(1) %p95, i64 208
  store i8 %v119, ptr addrspace(1) %v120, align 1
  %v122 = zext i1 %p168 to i8
  %v123 = getelementptr inbounds i8, ptr addrspace(1) %p95, i64 216
  store i8 %v122, ptr addrspace(1) %v123, align 1
  %v125 = zext i1 %p171 to i8
  %v126 = getelementptr inbounds i8, ptr addrspace(1) %p95, i64 228
  store i8 %v125, ptr addrspace(1) %v126, align 1
  ret void
b2:
  br i1 %v13, label %b3, label %b5
b3:
  %v128 = icmp slt i32 %a, 0
  br i1 %v128, label %b7, label %b9
b4:
  %p374 = phi ptr addrspace(1) [ %p1769, %b26 ], [ %p2699, %b62 ]
  %p379 = phi i1 [ %p1774, %b26 ], [ %p2704, %b62 ]
  %p389 = phi i1 [ %p1784, %b26 ], [ %p2714, %b62 ]
  %p390 = phi i1 [ %p1785, %b26 ], [ %p2715, %b62 ]
  %p393 = phi i1 [ %p1788, %b26 ], [ %p2718, %b62 ]
  %p394 = phi i1 [ %p1789, %b26 ], [ %p2719, %b62 ]
  %p395 = phi i1 [ %p1790, %b26 ], [ %p2720, %b62 ]
  %p396 = phi i1 [ %p1791, %b26 ], [ %p2721, %b62 ]
  %p397 = phi i1 [ %p1792, %b26 ], [ %p2722, %b62 ]
  %p399 = phi i1 [ %p1794, %b26 ], [ %p2724, %b62 ]
  %p400 = phi i1 [ %p1795, %b26 ], [ %p2725, %b62 ]
  %p402 = phi i1 [ %p1797, %b26 ], [ %p2727, %b62 ]
  %p403 = phi i1 [ %p1798, %b26 ], [ %p2728, %b62 ]
  %p404 = phi i1 [ %p1799, %b26 ], [ %p2729, %b62 ]
  %p405 = phi i1 [ %p1800, %b26 ], [ %p2730, %b62 ]
  %p408 = phi i1 [ %p1803, %b26 ], [ %p2733, %b62 ]
  %p410 = phi i1 [ %p1805, %b26 ], [ %p2735, %b62 ]
  %p411 = phi i1 [ %p1806, %b26 ], [ %p2736, %b62 ]
  %p412 = phi i1 [ %p1807, %b26 ], [ %p2737, %b62 ]
  %p415 = phi i1 [ %p1810, %b26 ], [ %p2740, %b62 ]
  %p416 = phi i1 [ %p1811, %b26 ], [ %p2741, %b62 ]
  %p417 = phi i1 [ %p1812, %b26 ], [ %p2742, %b62 ]
  %p418 = phi i1 [ %p1813, %b26 ], [ %p2743, %b62 ]
  %p423 = phi i1 [ %p1818, %b26 ], [ %p2748, %b62 ]
  %p425 = phi i1 [ %p1820, %b26 ], [ %p2750, %b62 ]
  %p426 = phi i1 [ %p1821, %b26 ], [ %p2751, %b62 ]
  %p428 = phi i1 [ %p1823, %b26 ], [ %p2753, %b62 ]
  %p431 = phi i1 [ %p1826, %b26 ], [ %p2756, %b62 ]
  %p435 = phi i1 [ %p1830, %b26 ], [ %p2760, %b62 ]
  %p439 = phi i1 [ %p1834, %b26 ], [ %p2764, %b62 ]
  %p440 = phi i1 [ %p1835, %b26 ], [ %p2765, %b62 ]
  %p442 = phi i1 [ %p1837, %b26 ], [ %p2767, %b62 ]
  %p443 = phi i1 [ %p1838, %b26 ], [ %p2768, %b62 ]
  %p445 = phi i1 [ %p1840, %b26 ], [ %p2770, %b62 ]
  %p447 = phi i1 [ %p1842, %b26 ], [ %p2772, %b62 ]
  %p450 = phi i1 [ %p1845, %b26 ], [ %p2775, %b62 ]
  %p457 = phi i32 [ %p1852, %b26 ], [ %p2782, %b62 ]
  %v129 = load i8, ptr addrspace(1) %in, align 1
  %v130 = trunc i8 %v129 to i1
  br i1 %v130, label %b18, label %b67
b5:
  br i1 %v13, label %b28, label %b29
b7:
  br label %b8
b8:
  %p746 = phi ptr addrspace(1) [ %v3, %b7 ], [ %p1304, %b14 ]
  %p751 = phi i1 [ %v5, %b7 ], [ %p1309, %b14 ]
  %p761 = phi i1 [ %v7, %b7 ], [ %p1319, %b14 ]
  %p762 = phi i1 [ %v7, %b7 ], [ %p1320, %b14 ]
  %p765 = phi i1 [ %v9, %b7 ], [ %p1323, %b14 ]
  %p766 = phi i1 [ %v7, %b7 ], [ %p1324, %b14 ]
  %p767 = phi i1 [ %v13, %b7 ], [ %p1325, %b14 ]
  %p768 = phi i1 [ %v15, %b7 ], [ %p1326, %b14 ]
  %p769 = phi i1 [ %v13, %b7 ], [ %p1327, %b14 ]
  %p771 = phi i1 [ %v17, %b7 ], [ %p1329, %b14 ]
  %p772 = phi i1 [ %v13, %b7 ], [ %p1330, %b14 ]
  %p774 = phi i1 [ %v19, %b7 ], [ %p1332, %b14 ]
  %p775 = phi i1 [ %v22, %b7 ], [ %p1333, %b14 ]
  %p776 = phi i1 [ %v25, %b7 ], [ %p1334, %b14 ]
  %p777 = phi i1 [ %v27, %b7 ], [ %p1335, %b14 ]
  %p780 = phi i1 [ %v5, %b7 ], [ %p1338, %b14 ]
  %p782 = phi i1 [ %v29, %b7 ], [ %p1340, %b14 ]
  %p783 = phi i1 [ %v31, %b7 ], [ %p1341, %b14 ]
  %p784 = phi i1 [ %v33, %b7 ], [ %p1342, %b14 ]
  %p787 = phi i1 [ %v35, %b7 ], [ %p1345, %b14 ]
  %p788 = phi i1 [ %v37, %b7 ], [ %p1346, %b14 ]
  %p789 = phi i1 [ %v39, %b7 ], [ %p1347, %b14 ]
  %p790 = phi i1 [ %v41, %b7 ], [ %p1348, %b14 ]
  %p795 = phi i1 [ %v5, %b7 ], [ %p1353, %b14 ]
  %p797 = phi i1 [ %v45, %b7 ], [ %p1355, %b14 ]
  %p798 = phi i1 [ %v47, %b7 ], [ %p1356, %b14 ]
  %p800 = phi i1 [ %v49, %b7 ], [ %p1358, %b14 ]
  %p803 = phi i1 [ 0, %b7 ], [ %p1361, %b14 ]
  %p807 = phi i1 [ 0, %b7 ], [ %p1365, %b14 ]
  %p811 = phi i1 [ %v13, %b7 ], [ %p1369, %b14 ]
  %p812 = phi i1 [ %v50, %b7 ], [ %p1370, %b14 ]
  %p814 = phi i1 [ %v52, %b7 ], [ %p1372, %b14 ]
  %p815 = phi i1 [ %v54, %b7 ], [ %p1373, %b14 ]
  %p817 = phi i1 [ %v27, %b7 ], [ %p1375, %b14 ]
  %p819 = phi i1 [ %v56, %b7 ], [ %p1377, %b14 ]
  %p822 = phi i1 [ %v58, %b7 ], [ %p1380, %b14 ]
  %p829 = phi i32 [ 0, %b7 ], [ %p1387, %b14 ]
  br label %b19
b9:
  br label %b14
b14:
  %p1304 = phi ptr addrspace(1) [ %v3, %b9 ], [ %p374, %b18 ]
  %p1309 = phi i1 [ %v5, %b9 ], [ %p379, %b18 ]
  %p1319 = phi i1 [ %v7, %b9 ], [ %p389, %b18 ]
  %p1320 = phi i1 [ %v7, %b9 ], [ %p390, %b18 ]
  %p1323 = phi i1 [ %v9, %b9 ], [ %p393, %b18 ]
  %p1324 = phi i1 [ %v7, %b9 ], [ %p394, %b18 ]
  %p1325 = phi i1 [ %v13, %b9 ], [ %p395, %b18 ]
  %p1326 = phi i1 [ %v15, %b9 ], [ %p396, %b18 ]
  %p1327 = phi i1 [ %v13, %b9 ], [ %p397, %b18 ]
  %p1329 = phi i1 [ %v17, %b9 ], [ %p399, %b18 ]
  %p1330 = phi i1 [ %v13, %b9 ], [ %p400, %b18 ]
  %p1332 = phi i1 [ %v19, %b9 ], [ %p402, %b18 ]
  %p1333 = phi i1 [ %v22, %b9 ], [ %p403, %b18 ]
  %p1334 = phi i1 [ %v25, %b9 ], [ %p404, %b18 ]
  %p1335 = phi i1 [ %v27, %b9 ], [ %p405, %b18 ]
  %p1338 = phi i1 [ %v5, %b9 ], [ %p408, %b18 ]
  %p1340 = phi i1 [ %v29, %b9 ], [ %p410, %b18 ]
  %p1341 = phi i1 [ %v31, %b9 ], [ %p411, %b18 ]
  %p1342 = phi i1 [ %v33, %b9 ], [ %p412, %b18 ]
  %p1345 = phi i1 [ %v35, %b9 ], [ %p415, %b18 ]
  %p1346 = phi i1 [ %v37, %b9 ], [ %p416, %b18 ]
  %p1347 = phi i1 [ %v39, %b9 ], [ %p417, %b18 ]
  %p1348 = phi i1 [ %v41, %b9 ], [ %p418, %b18 ]
  %p1353 = phi i1 [ %v5, %b9 ], [ %p423, %b18 ]
  %p1355 = phi i1 [ %v45, %b9 ], [ %p425, %b18 ]
  %p1356 = phi i1 [ %v47, %b9 ], [ %p426, %b18 ]
  %p1358 = phi i1 [ %v49, %b9 ], [ %p428, %b18 ]
  %p1361 = phi i1 [ 0, %b9 ], [ %p431, %b18 ]
  %p1365 = phi i1 [ 0, %b9 ], [ %p435, %b18 ]
  %p1369 = phi i1 [ %v13, %b9 ], [ %p439, %b18 ]
  %p1370 = phi i1 [ %v50, %b9 ], [ %p440, %b18 ]
  %p1372 = phi i1 [ %v52, %b9 ], [ %p442, %b18 ]
  %p1373 = phi i1 [ %v54, %b9 ], [ %p443, %b18 ]
  %p1375 = phi i1 [ %v27, %b9 ], [ %p445, %b18 ]
  %p1377 = phi i1 [ %v56, %b9 ], [ %p447, %b18 ]
  %p1380 = phi i1 [ %v58, %b9 ], [ %p450, %b18 ]
  %p1387 = phi i32 [ 0, %b9 ], [ %p457, %b18 ]
  br label %b8
b18:
  %v131 = and i1 %p379, %p426
  %v132 = xor i1 %p404, %v131
  br i1 %v132, label %b14, label %b23
b19:
  %p1769 = phi ptr addrspace(1) [ %v3, %b0 ], [ %p746, %b8 ], [ %p374, %b23 ]
  %p1774 = phi i1 [ %v5, %b0 ], [ %p751, %b8 ], [ %p379, %b23 ]
  %p1784 = phi i1 [ %v7, %b0 ], [ %p761, %b8 ], [ %p389, %b23 ]
  %p1785 = phi i1 [ %v7, %b0 ], [ %p762, %b8 ], [ %p390, %b23 ]
  %p1788 = phi i1 [ %v9, %b0 ], [ %p765, %b8 ], [ %p393, %b23 ]
  %p1789 = phi i1 [ %v7, %b0 ], [ %p766, %b8 ], [ %p394, %b23 ]
  %p1790 = phi i1 [ %v13, %b0 ], [ %p767, %b8 ], [ %p395, %b23 ]
  %p1791 = phi i1 [ %v15, %b0 ], [ %p768, %b8 ], [ %p396, %b23 ]
  %p1792 = phi i1 [ %v13, %b0 ], [ %p769, %b8 ], [ %p397, %b23 ]
  %p1794 = phi i1 [ %v17, %b0 ], [ %p771, %b8 ], [ %p399, %b23 ]
  %p1795 = phi i1 [ %v13, %b0 ], [ %p772, %b8 ], [ %p400, %b23 ]
  %p1797 = phi i1 [ %v19, %b0 ], [ %p774, %b8 ], [ %p402, %b23 ]
  %p1798 = phi i1 [ %v22, %b0 ], [ %p775, %b8 ], [ %p403, %b23 ]
  %p1799 = phi i1 [ %v25, %b0 ], [ %p776, %b8 ], [ %p404, %b23 ]
  %p1800 = phi i1 [ %v27, %b0 ], [ %p777, %b8 ], [ %p405, %b23 ]
  %p1803 = phi i1 [ %v5, %b0 ], [ %p780, %b8 ], [ %p408, %b23 ]
  %p1805 = phi i1 [ %v29, %b0 ], [ %p782, %b8 ], [ %p410, %b23 ]
  %p1806 = phi i1 [ %v31, %b0 ], [ %p783, %b8 ], [ %p411, %b23 ]
  %p1807 = phi i1 [ %v33, %b0 ], [ %p784, %b8 ], [ %p412, %b23 ]
  %p1810 = phi i1 [ %v35, %b0 ], [ %p787, %b8 ], [ %p415, %b23 ]
  %p1811 = phi i1 [ %v37, %b0 ], [ %p788, %b8 ], [ %p416, %b23 ]
  %p1812 = phi i1 [ %v39, %b0 ], [ %p789, %b8 ], [ %p417, %b23 ]
  %p1813 = phi i1 [ %v41, %b0 ], [ %p790, %b8 ], [ %p418, %b23 ]
  %p1818 = phi i1 [ %v5, %b0 ], [ %p795, %b8 ], [ %p423, %b23 ]
  %p1820 = phi i1 [ %v45, %b0 ], [ %p797, %b8 ], [ %p425, %b23 ]
  %p1821 = phi i1 [ %v47, %b0 ], [ %p798, %b8 ], [ %p426, %b23 ]
  %p1823 = phi i1 [ %v49, %b0 ], [ %p800, %b8 ], [ %p428, %b23 ]
  %p1826 = phi i1 [ 0, %b0 ], [ %p803, %b8 ], [ %p431, %b23 ]
  %p1830 = phi i1 [ 0, %b0 ], [ %p807, %b8 ], [ %p435, %b23 ]
  %p1834 = phi i1 [ %v13, %b0 ], [ %p811, %b8 ], [ %p439, %b23 ]
  %p1835 = phi i1 [ %v50, %b0 ], [ %p812, %b8 ], [ %p440, %b23 ]
  %p1837 = phi i1 [ %v52, %b0 ], [ %p814, %b8 ], [ %p442, %b23 ]
  %p1838 = phi i1 [ %v54, %b0 ], [ %p815, %b8 ], [ %p443, %b23 ]
  %p1840 = phi i1 [ %v27, %b0 ], [ %p817, %b8 ], [ %p445, %b23 ]
  %p1842 = phi i1 [ %v56, %b0 ], [ %p819, %b8 ], [ %p447, %b23 ]
  %p1845 = phi i1 [ %v58, %b0 ], [ %p822, %b8 ], [ %p450, %b23 ]
  %p1852 = phi i32 [ 0, %b0 ], [ %p829, %b8 ], [ %p457, %b23 ]
  br label %b24
b23:
  br label %b19
b24:
  %v133 = load i8, ptr addrspace(1) %in, align 1
  %v134 = trunc i8 %v133 to i1
  br i1 %v134, label %b1, label %b27
b26:
  br label %b4
b27:
  %v135 = icmp ule i32 0, %p1852
  br i1 %v135, label %b24, label %b26
b28:
  %v136 = call i32 @llvm.uadd.sat(i32 0, i32 0)
  %v137 = icmp slt i32 %v136, 0
  br i1 %v137, label %b31, label %b33
b29:
  %p2699 = phi ptr addrspace(1) [ %v3, %b5 ], [ %p2978, %b45 ]
  %p2702 = phi i1 [ 0, %b5 ], [ %p2981, %b45 ]
  %p2704 = phi i1 [ %v5, %b5 ], [ %p2983, %b45 ]
  %p2708 = phi i1 [ 0, %b5 ], [ %p2987, %b45 ]
  %p2714 = phi i1 [ %v7, %b5 ], [ %p2993, %b45 ]
  %p2715 = phi i1 [ %v7, %b5 ], [ %p2994, %b45 ]
  %p2718 = phi i1 [ %v9, %b5 ], [ %p2997, %b45 ]
  %p2719 = phi i1 [ %v7, %b5 ], [ %p2998, %b45 ]
  %p2720 = phi i1 [ %v13, %b5 ], [ %p2999, %b45 ]
  %p2721 = phi i1 [ %v15, %b5 ], [ %p3000, %b45 ]
  %p2722 = phi i1 [ %v13, %b5 ], [ %p3001, %b45 ]
  %p2724 = phi i1 [ %v17, %b5 ], [ %p3003, %b45 ]
  %p2725 = phi i1 [ %v13, %b5 ], [ %p3004, %b45 ]
  %p2727 = phi i1 [ %v19, %b5 ], [ %p3006, %b45 ]
  %p2728 = phi i1 [ %v22, %b5 ], [ %p3007, %b45 ]
  %p2729 = phi i1 [ %v25, %b5 ], [ %p3008, %b45 ]
  %p2730 = phi i1 [ %v27, %b5 ], [ %p3009, %b45 ]
  %p2731 = phi i32 [ 0, %b5 ], [ %p3010, %b45 ]
  %p2733 = phi i1 [ %v5, %b5 ], [ %p3012, %b45 ]
  %p2735 = phi i1 [ %v29, %b5 ], [ %p3014, %b45 ]
  %p2736 = phi i1 [ %v31, %b5 ], [ %p3015, %b45 ]
  %p2737 = phi i1 [ %v33, %b5 ], [ %p3016, %b45 ]
  %p2740 = phi i1 [ %v35, %b5 ], [ %p3019, %b45 ]
  %p2741 = phi i1 [ %v37, %b5 ], [ %p3020, %b45 ]
  %p2742 = phi i1 [ %v39, %b5 ], [ %p3021, %b45 ]
  %p2743 = phi i1 [ %v41, %b5 ], [ %p3022, %b45 ]
  %p2748 = phi i1 [ %v5, %b5 ], [ %p3027, %b45 ]
  %p2750 = phi i1 [ %v45, %b5 ], [ %p3029, %b45 ]
  %p2751 = phi i1 [ %v47, %b5 ], [ %p3030, %b45 ]
  %p2753 = phi i1 [ %v49, %b5 ], [ %p3032, %b45 ]
  %p2756 = phi i1 [ 0, %b5 ], [ %p3035, %b45 ]
  %p2760 = phi i1 [ 0, %b5 ], [ %p3039, %b45 ]
  %p2764 = phi i1 [ %v13, %b5 ], [ %p3043, %b45 ]
  %p2765 = phi i1 [ %v50, %b5 ], [ %p3044, %b45 ]
  %p2767 = phi i1 [ %v52, %b5 ], [ %p3046, %b45 ]
  %p2768 = phi i1 [ %v54, %b5 ], [ %p3047, %b45 ]
  %p2770 = phi i1 [ %v27, %b5 ], [ %p3049, %b45 ]
  %p2772 = phi i1 [ %v56, %b5 ], [ %p3051, %b45 ]
  %p2775 = phi i1 [ %v58, %b5 ], [ %p3054, %b45 ]
  %p2776 = phi i1 [ 0, %b5 ], [ %p3055, %b45 ]
  %p2782 = phi i32 [ 0, %b5 ], [ %p3061, %b45 ]
  %p2784 = phi i32 [ 0, %b5 ], [ %p3063, %b45 ]
  br label %b46
b31:
  %p2885 = phi ptr addrspace(1) [ %v3, %b28 ], [ %p3350, %b36 ]
  %p2888 = phi i1 [ 0, %b28 ], [ %p3353, %b36 ]
  %p2890 = phi i1 [ %v5, %b28 ], [ %p3355, %b36 ]
  %p2894 = phi i1 [ 0, %b28 ], [ %p3359, %b36 ]
  %p2900 = phi i1 [ %v7, %b28 ], [ %p3365, %b36 ]
  %p2901 = phi i1 [ %v7, %b28 ], [ %p3366, %b36 ]
  %p2904 = phi i1 [ %v9, %b28 ], [ %p3369, %b36 ]
  %p2905 = phi i1 [ %v7, %b28 ], [ %p3370, %b36 ]
  %p2906 = phi i1 [ %v13, %b28 ], [ %p3371, %b36 ]
  %p2907 = phi i1 [ %v15, %b28 ], [ %p3372, %b36 ]
  %p2908 = phi i1 [ %v13, %b28 ], [ %p3373, %b36 ]
  %p2910 = phi i1 [ %v17, %b28 ], [ %p3375, %b36 ]
  %p2911 = phi i1 [ %v13, %b28 ], [ %p3376, %b36 ]
  %p2913 = phi i1 [ %v19, %b28 ], [ %p3378, %b36 ]
  %p2914 = phi i1 [ %v22, %b28 ], [ %p3379, %b36 ]
  %p2915 = phi i1 [ %v25, %b28 ], [ %p3380, %b36 ]
  %p2916 = phi i1 [ %v27, %b28 ], [ %p3381, %b36 ]
  %p2917 = phi i32 [ 0, %b28 ], [ %p3382, %b36 ]
  %p2919 = phi i1 [ %v5, %b28 ], [ %p3384, %b36 ]
  %p2921 = phi i1 [ %v29, %b28 ], [ %p3386, %b36 ]
  %p2922 = phi i1 [ %v31, %b28 ], [ %p3387, %b36 ]
  %p2923 = phi i1 [ %v33, %b28 ], [ %p3388, %b36 ]
  %p2926 = phi i1 [ %v35, %b28 ], [ %p3391, %b36 ]
  %p2927 = phi i1 [ %v37, %b28 ], [ %p3392, %b36 ]
  %p2928 = phi i1 [ %v39, %b28 ], [ %p3393, %b36 ]
  %p2929 = phi i1 [ %v41, %b28 ], [ %p3394, %b36 ]
  %p2934 = phi i1 [ %v5, %b28 ], [ %p3399, %b36 ]
  %p2936 = phi i1 [ %v45, %b28 ], [ %p3401, %b36 ]
  %p2937 = phi i1 [ %v47, %b28 ], [ %p3402, %b36 ]
  %p2939 = phi i1 [ %v49, %b28 ], [ %p3404, %b36 ]
  %p2942 = phi i1 [ 0, %b28 ], [ %p3407, %b36 ]
  %p2946 = phi i1 [ 0, %b28 ], [ %p3411, %b36 ]
  %p2950 = phi i1 [ %v13, %b28 ], [ %p3415, %b36 ]
  %p2951 = phi i1 [ %v50, %b28 ], [ %p3416, %b36 ]
  %p2953 = phi i1 [ %v52, %b28 ], [ %p3418, %b36 ]
  %p2954 = phi i1 [ %v54, %b28 ], [ %p3419, %b36 ]
  %p2956 = phi i1 [ %v27, %b28 ], [ %p3421, %b36 ]
  %p2958 = phi i1 [ %v56, %b28 ], [ %p3423, %b36 ]
  %p2961 = phi i1 [ %v58, %b28 ], [ %p3426, %b36 ]
  %p2962 = phi i1 [ 0, %b28 ], [ %p3427, %b36 ]
  %p2968 = phi i32 [ 0, %b28 ], [ %p3433, %b36 ]
  %p2970 = phi i32 [ 0, %b28 ], [ %p3435, %b36 ]
  br label %b32
b32:
  %p2978 = phi ptr addrspace(1) [ %p2885, %b31 ], [ %p3350, %b44 ]
  %p2981 = phi i1 [ %p2888, %b31 ], [ %p3353, %b44 ]
  %p2983 = phi i1 [ %p2890, %b31 ], [ %p3355, %b44 ]
  %p2987 = phi i1 [ %p2894, %b31 ], [ %p3359, %b44 ]
  %p2993 = phi i1 [ %p2900, %b31 ], [ %p3365, %b44 ]
  %p2994 = phi i1 [ %p2901, %b31 ], [ %p3366, %b44 ]
  %p2997 = phi i1 [ %p2904, %b31 ], [ %p3369, %b44 ]
  %p2998 = phi i1 [ %p2905, %b31 ], [ %p3370, %b44 ]
  %p2999 = phi i1 [ %p2906, %b31 ], [ %p3371, %b44 ]
  %p3000 = phi i1 [ %p2907, %b31 ], [ %p3372, %b44 ]
  %p3001 = phi i1 [ %p2908, %b31 ], [ %p3373, %b44 ]
  %p3003 = phi i1 [ %p2910, %b31 ], [ %p3375, %b44 ]
  %p3004 = phi i1 [ %p2911, %b31 ], [ %p3376, %b44 ]
  %p3006 = phi i1 [ %p2913, %b31 ], [ %p3378, %b44 ]
  %p3007 = phi i1 [ %p2914, %b31 ], [ %p3379, %b44 ]
  %p3008 = phi i1 [ %p2915, %b31 ], [ %p3380, %b44 ]
  %p3009 = phi i1 [ %p2916, %b31 ], [ %p3381, %b44 ]
  %p3010 = phi i32 [ %p2917, %b31 ], [ %p3382, %b44 ]
  %p3012 = phi i1 [ %p2919, %b31 ], [ %p3384, %b44 ]
  %p3014 = phi i1 [ %p2921, %b31 ], [ %p3386, %b44 ]
  %p3015 = phi i1 [ %p2922, %b31 ], [ %p3387, %b44 ]
  %p3016 = phi i1 [ %p2923, %b31 ], [ %p3388, %b44 ]
  %p3019 = phi i1 [ %p2926, %b31 ], [ %p3391, %b44 ]
  %p3020 = phi i1 [ %p2927, %b31 ], [ %p3392, %b44 ]
  %p3021 = phi i1 [ %p2928, %b31 ], [ %p3393, %b44 ]
  %p3022 = phi i1 [ %p2929, %b31 ], [ %p3394, %b44 ]
  %p3027 = phi i1 [ %p2934, %b31 ], [ %p3399, %b44 ]
  %p3029 = phi i1 [ %p2936, %b31 ], [ %p3401, %b44 ]
  %p3030 = phi i1 [ %p2937, %b31 ], [ %p3402, %b44 ]
  %p3032 = phi i1 [ %p2939, %b31 ], [ %p3404, %b44 ]
  %p3035 = phi i1 [ %p2942, %b31 ], [ %p3407, %b44 ]
  %p3039 = phi i1 [ %p2946, %b31 ], [ %p3411, %b44 ]
  %p3043 = phi i1 [ %p2950, %b31 ], [ %p3415, %b44 ]
  %p3044 = phi i1 [ %p2951, %b31 ], [ %p3416, %b44 ]
  %p3046 = phi i1 [ %p2953, %b31 ], [ %p3418, %b44 ]
  %p3047 = phi i1 [ %p2954, %b31 ], [ %p3419, %b44 ]
  %p3049 = phi i1 [ %p2956, %b31 ], [ %p3421, %b44 ]
  %p3051 = phi i1 [ %p2958, %b31 ], [ %p3423, %b44 ]
  %p3054 = phi i1 [ %p2961, %b31 ], [ %p3426, %b44 ]
  %p3055 = phi i1 [ %p2962, %b31 ], [ %p3427, %b44 ]
  %p3061 = phi i32 [ %p2968, %b31 ], [ %p3433, %b44 ]
  %p3063 = phi i32 [ %p2970, %b31 ], [ %p3435, %b44 ]
  %v138 = icmp sgt i32 0, %a
  br i1 %v138, label %b1, label %b45
b33:
  %v139 = load i8, ptr addrspace(1) %in, align 1
  %v140 = trunc i8 %v139 to i1
  br i1 %v140, label %b36, label %b35
b35:
  br label %b37
b36:
  %p3350 = phi ptr addrspace(1) [ %v3, %b33 ], [ %p3443, %b37 ]
  %p3353 = phi i1 [ 0, %b33 ], [ %p3446, %b37 ]
  %p3355 = phi i1 [ %v5, %b33 ], [ %p3448, %b37 ]
  %p3359 = phi i1 [ 0, %b33 ], [ %p3452, %b37 ]
  %p3365 = phi i1 [ %v7, %b33 ], [ %p3458, %b37 ]
  %p3366 = phi i1 [ %v7, %b33 ], [ %p3459, %b37 ]
  %p3369 = phi i1 [ %v9, %b33 ], [ %p3462, %b37 ]
  %p3370 = phi i1 [ %v7, %b33 ], [ %p3463, %b37 ]
  %p3371 = phi i1 [ %v13, %b33 ], [ %p3464, %b37 ]
  %p3372 = phi i1 [ %v15, %b33 ], [ %p3465, %b37 ]
  %p3373 = phi i1 [ %v13, %b33 ], [ %p3466, %b37 ]
  %p3375 = phi i1 [ %v17, %b33 ], [ %p3468, %b37 ]
  %p3376 = phi i1 [ %v13, %b33 ], [ %p3469, %b37 ]
  %p3378 = phi i1 [ %v19, %b33 ], [ %p3471, %b37 ]
  %p3379 = phi i1 [ %v22, %b33 ], [ %p3472, %b37 ]
  %p3380 = phi i1 [ %v25, %b33 ], [ %p3473, %b37 ]
  %p3381 = phi i1 [ %v27, %b33 ], [ %p3474, %b37 ]
  %p3382 = phi i32 [ 0, %b33 ], [ %p3475, %b37 ]
  %p3384 = phi i1 [ %v5, %b33 ], [ %p3477, %b37 ]
  %p3386 = phi i1 [ %v29, %b33 ], [ %p3479, %b37 ]
  %p3387 = phi i1 [ %v31, %b33 ], [ %p3480, %b37 ]
  %p3388 = phi i1 [ %v33, %b33 ], [ %p3481, %b37 ]
  %p3391 = phi i1 [ %v35, %b33 ], [ %p3484, %b37 ]
  %p3392 = phi i1 [ %v37, %b33 ], [ %p3485, %b37 ]
  %p3393 = phi i1 [ %v39, %b33 ], [ %p3486, %b37 ]
  %p3394 = phi i1 [ %v41, %b33 ], [ %p3487, %b37 ]
  %p3399 = phi i1 [ %v5, %b33 ], [ %p3492, %b37 ]
  %p3401 = phi i1 [ %v45, %b33 ], [ %p3494, %b37 ]
  %p3402 = phi i1 [ %v47, %b33 ], [ %p3495, %b37 ]
  %p3404 = phi i1 [ %v49, %b33 ], [ %p3497, %b37 ]
  %p3407 = phi i1 [ 0, %b33 ], [ %p3500, %b37 ]
  %p3411 = phi i1 [ 0, %b33 ], [ %p3504, %b37 ]
  %p3415 = phi i1 [ %v13, %b33 ], [ %p3508, %b37 ]
  %p3416 = phi i1 [ %v50, %b33 ], [ %p3509, %b37 ]
  %p3418 = phi i1 [ %v52, %b33 ], [ %p3511, %b37 ]
  %p3419 = phi i1 [ %v54, %b33 ], [ %p3512, %b37 ]
  %p3421 = phi i1 [ %v27, %b33 ], [ %p3514, %b37 ]
  %p3423 = phi i1 [ %v56, %b33 ], [ %p3516, %b37 ]
  %p3426 = phi i1 [ %v58, %b33 ], [ %p3519, %b37 ]
  %p3427 = phi i1 [ 0, %b33 ], [ %p3520, %b37 ]
  %p3433 = phi i32 [ 0, %b33 ], [ %p3526, %b37 ]
  %p3435 = phi i32 [ 0, %b33 ], [ %p3528, %b37 ]
  br i1 %p3359, label %b31, label %b41
b37:
  %p3443 = phi ptr addrspace(1) [ %v3, %b35 ], [ %p2699, %b48 ]
  %p3446 = phi i1 [ 0, %b35 ], [ %p2702, %b48 ]
  %p3448 = phi i1 [ %v5, %b35 ], [ %p2704, %b48 ]
  %p3452 = phi i1 [ 0, %b35 ], [ %p2708, %b48 ]
  %p3458 = phi i1 [ %v7, %b35 ], [ %p2714, %b48 ]
  %p3459 = phi i1 [ %v7, %b35 ], [ %p2715, %b48 ]
  %p3462 = phi i1 [ %v9, %b35 ], [ %p2718, %b48 ]
  %p3463 = phi i1 [ %v7, %b35 ], [ %p2719, %b48 ]
  %p3464 = phi i1 [ %v13, %b35 ], [ %p2720, %b48 ]
  %p3465 = phi i1 [ %v15, %b35 ], [ %p2721, %b48 ]
  %p3466 = phi i1 [ %v13, %b35 ], [ %p2722, %b48 ]
  %p3468 = phi i1 [ %v17, %b35 ], [ %p2724, %b48 ]
  %p3469 = phi i1 [ %v13, %b35 ], [ %p2725, %b48 ]
  %p3471 = phi i1 [ %v19, %b35 ], [ %p2727, %b48 ]
  %p3472 = phi i1 [ %v22, %b35 ], [ %p2728, %b48 ]
  %p3473 = phi i1 [ %v25, %b35 ], [ %p2729, %b48 ]
  %p3474 = phi i1 [ %v27, %b35 ], [ %p2730, %b48 ]
  %p3475 = phi i32 [ 0, %b35 ], [ %p2731, %b48 ]
  %p3477 = phi i1 [ %v5, %b35 ], [ %p2733, %b48 ]
  %p3479 = phi i1 [ %v29, %b35 ], [ %p2735, %b48 ]
  %p3480 = phi i1 [ %v31, %b35 ], [ %p2736, %b48 ]
  %p3481 = phi i1 [ %v33, %b35 ], [ %p2737, %b48 ]
  %p3484 = phi i1 [ %v35, %b35 ], [ %p2740, %b48 ]
  %p3485 = phi i1 [ %v37, %b35 ], [ %p2741, %b48 ]
  %p3486 = phi i1 [ %v39, %b35 ], [ %p2742, %b48 ]
  %p3487 = phi i1 [ %v41, %b35 ], [ %p2743, %b48 ]
  %p3492 = phi i1 [ %v5, %b35 ], [ %p2748, %b48 ]
  %p3494 = phi i1 [ %v45, %b35 ], [ %p2750, %b48 ]
  %p3495 = phi i1 [ %v47, %b35 ], [ %p2751, %b48 ]
  %p3497 = phi i1 [ %v49, %b35 ], [ %p2753, %b48 ]
  %p3500 = phi i1 [ 0, %b35 ], [ %p2756, %b48 ]
  %p3504 = phi i1 [ 0, %b35 ], [ %p2760, %b48 ]
  %p3508 = phi i1 [ %v13, %b35 ], [ %p2764, %b48 ]
  %p3509 = phi i1 [ %v50, %b35 ], [ %p2765, %b48 ]
  %p3511 = phi i1 [ %v52, %b35 ], [ %p2767, %b48 ]
  %p3512 = phi i1 [ %v54, %b35 ], [ %p2768, %b48 ]
  %p3514 = phi i1 [ %v27, %b35 ], [ %p2770, %b48 ]
  %p3516 = phi i1 [ %v56, %b35 ], [ %p2772, %b48 ]
  %p3519 = phi i1 [ %v58, %b35 ], [ %p2775, %b48 ]
  %p3520 = phi i1 [ 0, %b35 ], [ %p2776, %b48 ]
  %p3526 = phi i32 [ 0, %b35 ], [ %p2782, %b48 ]
  %p3528 = phi i32 [ 0, %b35 ], [ %p2784, %b48 ]
  br label %b36
b41:
  %v141 = load i32, ptr addrspace(1) %in, align 4
  %v142 = trunc i32 %v141 to i1
  br i1 %v142, label %b1, label %b44
b44:
  br label %b32
b45:
  br label %b29
b46:
  %v143 = icmp ule i32 0, %p2784
  br i1 %v143, label %b46, label %b48
b48:
  %v144 = icmp ne i32 %p2731, 0
  br i1 %v144, label %b37, label %b51
b51:
  %v145 = add i1 %p2776, %p2702
  br i1 %v145, label %b51, label %b62
b62:
  br label %b4
b67:
  br label %b1
}
